<?xml version="1.0" encoding="UTF-8"?>
<stimulus version="1">
  <register address="0xa0000000"><samples repeat="true">1200 2350 3600 4790 6010</samples></register>
  <register address="0xa0000010"><samples repeat="true">512 730 1023 40 388 7 901</samples></register>
  <register address="0xa0000020"><samples repeat="true">1 255 17 64 200 3 99</samples></register>

  <!-- Each line stays high until its handler acknowledges it. The check chooses the times. -->
  <register address="0xa0000028" name="requests" writable="0" write-one-clears="7"/>
  <interrupt line="0" at="2000" period="10000" register="requests" bits="1"/>
  <interrupt line="1" at="2000" period="25000" register="requests" bits="2"/>
  <interrupt line="2" at="2000" period="50000" register="requests" bits="4"/>
</stimulus>

<?xml version="1.0" encoding="UTF-8"?>
<stimulus version="1">
  <register address="0xa0000000"><samples repeat="true">1200 2350 3600 4790 6010</samples></register>
  <register address="0xa0000010"><samples repeat="true">512 730 1023 40 388 7 901</samples></register>
  <register address="0xa0000020"><samples repeat="true">1 255 17 64 200 3 99</samples></register>
</stimulus>

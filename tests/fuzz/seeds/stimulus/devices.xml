<stimulus version="1">
  <register address="0x40011000" value="0xc0" writable="0"/>
  <register address="0x40011004" console="true"/>
  <register address="0x40023800"><mirror bits="0x10000" shift="1"/></register>
  <register address="0x40012000" name="adc-status" writable="0" write-one-clears="0x2"/>
  <register address="0x4001204c"><samples repeat="true">512 730 1023 40</samples></register>
  <interrupt line="18" at="8000" period="8000" register="adc-status" bits="0x2"/>
  <timer divider="4"/>
  <interrupt line="3" at="100"/>
</stimulus>

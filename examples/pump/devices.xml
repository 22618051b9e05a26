<?xml version="1.0" encoding="UTF-8"?>
<stimulus version="1">
  <register address="0x40000010" name="TIM2_SR"/>
  <register address="0x40000434" name="TIM3_CCR1"/>
  <register address="0x40011004" name="USART1_DR"><samples repeat="true">40 120 250</samples></register>
  <!-- A conversion has always ended. -->
  <register address="0x40012000" name="ADC1_SR" value="2" writable="0"/>
  <register address="0x40012008" name="ADC1_CR2"/>
  <register address="0x4001204c" name="ADC1_DR"><samples repeat="true">900 1400 2100</samples></register>
</stimulus>

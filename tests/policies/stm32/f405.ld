MEMORY {
  FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 1M
  RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 128K
}
SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) *(.ARM.exidx*) . = ALIGN(4); } > FLASH
  .data : { dataStart = .; *(.data*) . = ALIGN(4); dataEnd = .; } > RAM AT > FLASH
  .bss : { *(.bss*) *(COMMON) . = ALIGN(4); bssEnd = .; } > RAM
  dataLoad = LOADADDR(.data);
  stackTop = ORIGIN(RAM) + LENGTH(RAM);
}

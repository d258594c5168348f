MEMORY {
    flash (rx) : ORIGIN = 0, LENGTH = 256K
    ram (rw) : ORIGIN = 0x20000000, LENGTH = 64K
}
ENTRY(reset)

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } >flash
    .data : ALIGN(4) { data_start = .; *(.data*) . = ALIGN(4); data_end = .; } >ram AT>flash
    .bss : { *(.bss*) . = ALIGN(4); bss_end = .; } >ram
    /DISCARD/ : { *(.ARM.exidx*) }
    data_source = LOADADDR(.data);
    stack_top = ORIGIN(ram) + LENGTH(ram);
}

/* dashboard_files: the name, start and length of each of DASHBOARD_FILES, then a null name. */

    .section .data.rel.ro, "aw"
    .balign 8
    .globl dashboard_files
dashboard_files:
    .irp name, DASHBOARD_FILES
    .pushsection .rodata
1:  .asciz "\name"
2:  .incbin "broker/dashboard/web/\name"
3:  .popsection
    .dc.a 1b, 2b, 3b - 2b
    .endr
    .dc.a 0, 0, 0

    .section .note.GNU-stack, "", %progbits

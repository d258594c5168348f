target triple = "bpfel"

@LAST = global [8 x i8] zeroinitializer, align 4, !dbg !3
@VIEW = global [16 x i8] zeroinitializer, align 8, !dbg !20

define i32 @read_last() section "xdp" !dbg !30 {
  %tag = load volatile i32, ptr @LAST, !dbg !31
  ret i32 %tag, !dbg !31
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!1 = !DIFile(filename: "lib.rs", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!0 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !1, isOptimized: true, emissionKind: FullDebug, globals: !{!3, !20})
!3 = !DIGlobalVariableExpression(var: !4, expr: !DIExpression())
!4 = distinct !DIGlobalVariable(name: "LAST", scope: !0, file: !1, line: 1, type: !6, isLocal: false, isDefinition: true)
!5 = !DIBasicType(name: "u32", size: 32, encoding: DW_ATE_unsigned)
!6 = !DICompositeType(tag: DW_TAG_structure_type, name: "Verdict<u32>", file: !1, size: 64, align: 32, elements: !{!7})
!7 = !DICompositeType(tag: DW_TAG_variant_part, scope: !6, file: !1, size: 64, align: 32, elements: !{!9, !10}, discriminator: !8)
!8 = !DIDerivedType(tag: DW_TAG_member, scope: !6, file: !1, baseType: !5, size: 32, align: 32, flags: DIFlagArtificial)
!9 = !DIDerivedType(tag: DW_TAG_member, name: "Pass", scope: !7, file: !1, baseType: !11, size: 64, align: 32, extraData: i32 0)
!10 = !DIDerivedType(tag: DW_TAG_member, name: "Redirect", scope: !7, file: !1, baseType: !12, size: 64, align: 32, extraData: i32 1)
!11 = !DICompositeType(tag: DW_TAG_structure_type, name: "Pass", scope: !6, file: !1, size: 64, align: 32, elements: !{})
!12 = !DICompositeType(tag: DW_TAG_structure_type, name: "Redirect", scope: !6, file: !1, size: 64, align: 32, elements: !{!13})
!13 = !DIDerivedType(tag: DW_TAG_member, name: "__0", scope: !12, file: !1, baseType: !5, size: 32, align: 32, offset: 32)
!20 = !DIGlobalVariableExpression(var: !21, expr: !DIExpression())
!21 = distinct !DIGlobalVariable(name: "VIEW", scope: !0, file: !1, line: 2, type: !22, isLocal: false, isDefinition: true)
!22 = !DICompositeType(tag: DW_TAG_structure_type, name: "(u32, &app::Verdict<u32>)", file: !1, size: 128, align: 64, elements: !{!23, !24})
!23 = !DIDerivedType(tag: DW_TAG_member, name: "__0", scope: !22, file: !1, baseType: !5, size: 32, align: 32, offset: 64)
!24 = !DIDerivedType(tag: DW_TAG_member, name: "__1", scope: !22, file: !1, baseType: !25, size: 64, align: 64)
!25 = !DIDerivedType(tag: DW_TAG_pointer_type, name: "&app::Verdict<u32>", baseType: !6, size: 64, align: 64)
!30 = distinct !DISubprogram(name: "read_last", scope: !1, file: !1, line: 4, type: !DISubroutineType(types: !{!5}), flags: DIFlagPrototyped, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!31 = !DILocation(line: 5, scope: !30)

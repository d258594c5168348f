target triple = "bpfel"

%struct.job = type { i64, i32 }

define i32 @job_id(ptr %job) section "tp_btf/example" !dbg !3 {
  %field = call ptr @llvm.preserve.struct.access.index.p0.p0(ptr elementtype(%struct.job) %job, i32 1, i32 1), !dbg !8, !llvm.preserve.access.index !10
  %id = load i32, ptr %field, !dbg !8
  ret i32 %id, !dbg !8
}

declare ptr @llvm.preserve.struct.access.index.p0.p0(ptr, i32 immarg, i32 immarg)

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!1 = !DIFile(filename: "job.c", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: true, emissionKind: FullDebug)
!3 = distinct !DISubprogram(name: "job_id", scope: !1, file: !1, line: 3, type: !4, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !{!7})
!4 = !DISubroutineType(types: !{!5, !9})
!5 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!6 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!7 = !DILocalVariable(name: "job", arg: 1, scope: !3, file: !1, line: 3, type: !9)
!8 = !DILocation(line: 4, scope: !3)
!9 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !10, size: 64)
!10 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "job", file: !1, line: 1, size: 128, elements: !{!11, !12})
!11 = !DIDerivedType(tag: DW_TAG_member, name: "state", scope: !10, file: !1, baseType: !6, size: 64)
!12 = !DIDerivedType(tag: DW_TAG_member, name: "id", scope: !10, file: !1, baseType: !5, size: 32, offset: 64)

; A program with debug metadata; tests/debug.rs reads its DWARF.
source_filename = "d.c"
target datalayout = "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"
target triple = "thumbv7m-unknown-none-eabi"

%struct.point = type { i32, i32 }

@sink = dso_local global i32 0, align 4, !dbg !0

define dso_local i32 @measure(i32 noundef %0, ptr noundef readonly captures(none) %1) local_unnamed_addr #0 !dbg !16 {
    #dbg_value(i32 %0, !25, !DIExpression(), !28)
    #dbg_value(ptr %1, !26, !DIExpression(), !28)
  %3 = load i32, ptr %1, align 4, !dbg !29, !tbaa !30
    #dbg_value(i32 %3, !32, !DIExpression(), !37)
  %4 = mul i32 %3, %0, !dbg !39
  %5 = mul i32 %4, %3, !dbg !40
    #dbg_value(i32 %5, !27, !DIExpression(), !28)
  store volatile i32 %5, ptr @sink, align 4, !dbg !41, !tbaa !12
  %6 = add nsw i32 %5, %0, !dbg !42
  %7 = getelementptr inbounds nuw i8, ptr %1, i32 4, !dbg !43
  %8 = load i32, ptr %7, align 4, !dbg !43, !tbaa !44
  %9 = add nsw i32 %6, %8, !dbg !45
  ret i32 %9, !dbg !46
}

declare void @llvm.lifetime.start.p0(ptr captures(none)) #1

declare void @llvm.lifetime.end.p0(ptr captures(none)) #1

define dso_local range(i32 0, 2) i32 @main() local_unnamed_addr #2 !dbg !47 {
  %1 = alloca %struct.point, align 4, !DIAssignID !52
    #dbg_assign(i1 poison, !51, !DIExpression(), !52, ptr %1, !DIExpression(), !53)
  call void @llvm.lifetime.start.p0(ptr nonnull %1) #3, !dbg !54
  %2 = load volatile i32, ptr @sink, align 4, !dbg !55, !tbaa !12
  %3 = add nsw i32 %2, 3, !dbg !56
  store i32 %3, ptr %1, align 4, !dbg !57, !tbaa !30, !DIAssignID !58
    #dbg_assign(i32 %3, !51, !DIExpression(DW_OP_LLVM_fragment, 0, 32), !58, ptr %1, !DIExpression(), !53)
  %4 = getelementptr inbounds nuw i8, ptr %1, i32 4, !dbg !59
  store i32 4, ptr %4, align 4, !dbg !57, !tbaa !44, !DIAssignID !60
    #dbg_assign(i32 4, !51, !DIExpression(DW_OP_LLVM_fragment, 32, 32), !60, ptr %4, !DIExpression(), !53)
  %5 = load volatile i32, ptr @sink, align 4, !dbg !61, !tbaa !12
  %6 = add nsw i32 %5, 2, !dbg !62
  %7 = call i32 @measure(i32 noundef %6, ptr noundef nonnull %1), !dbg !63
  %8 = icmp ne i32 %7, 24, !dbg !64
  %9 = zext i1 %8 to i32, !dbg !65
  call void @llvm.lifetime.end.p0(ptr nonnull %1) #3, !dbg !66
  ret i32 %9, !dbg !67
}

attributes #0 = { nofree noinline norecurse nounwind memory(readwrite, argmem: read, target_mem0: none, target_mem1: none) "no-trapping-math"="true" "stack-protector-buffer-size"="8" "use-soft-float"="true" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { nofree norecurse nounwind memory(readwrite, target_mem0: none, target_mem1: none) "no-trapping-math"="true" "stack-protector-buffer-size"="8" "use-soft-float"="true" }
attributes #3 = { nounwind }

!llvm.dbg.cu = !{!2}
!llvm.module.flags = !{!7, !8, !9, !10, !11}
!llvm.errno.tbaa = !{!12}

!0 = !DIGlobalVariableExpression(var: !1, expr: !DIExpression())
!1 = distinct !DIGlobalVariable(name: "sink", scope: !2, file: !3, line: 2, type: !5, isLocal: false, isDefinition: true)
!2 = distinct !DICompileUnit(language: DW_LANG_C11, file: !3, isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, globals: !4, splitDebugInlining: false, nameTableKind: None)
!3 = !DIFile(filename: "d.c", directory: ".")
!4 = !{!0}
!5 = !DIDerivedType(tag: DW_TAG_volatile_type, baseType: !6)
!6 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!7 = !{i32 7, !"Dwarf Version", i32 5}
!8 = !{i32 2, !"Debug Info Version", i32 3}
!9 = !{i32 1, !"wchar_size", i32 4}
!10 = !{i32 1, !"min_enum_size", i32 4}
!11 = !{i32 7, !"debug-info-assignment-tracking", i1 true}
!12 = !{!13, !13, i64 0}
!13 = !{!"int", !14, i64 0}
!14 = !{!"omnipotent char", !15, i64 0}
!15 = !{!"Simple C/C++ TBAA"}
!16 = distinct !DISubprogram(name: "measure", scope: !3, file: !3, line: 4, type: !17, scopeLine: 4, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2, retainedNodes: !24, keyInstructions: true)
!17 = !DISubroutineType(types: !18)
!18 = !{!6, !6, !19}
!19 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !20, size: 32)
!20 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "point", file: !3, line: 1, size: 64, elements: !21)
!21 = !{!22, !23}
!22 = !DIDerivedType(tag: DW_TAG_member, name: "x", scope: !20, file: !3, line: 1, baseType: !6, size: 32)
!23 = !DIDerivedType(tag: DW_TAG_member, name: "y", scope: !20, file: !3, line: 1, baseType: !6, size: 32, offset: 32)
!24 = !{!25, !26, !27}
!25 = !DILocalVariable(name: "scale", arg: 1, scope: !16, file: !3, line: 4, type: !6)
!26 = !DILocalVariable(name: "p", arg: 2, scope: !16, file: !3, line: 4, type: !19)
!27 = !DILocalVariable(name: "area", scope: !16, file: !3, line: 5, type: !6)
!28 = !DILocation(line: 0, scope: !16)
!29 = !DILocation(line: 5, column: 24, scope: !16)
!30 = !{!31, !13, i64 0}
!31 = !{!"point", !13, i64 0, !13, i64 4}
!32 = !DILocalVariable(name: "v", arg: 1, scope: !33, file: !3, line: 3, type: !6)
!33 = distinct !DISubprogram(name: "square", scope: !3, file: !3, line: 3, type: !34, scopeLine: 3, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagLocalToUnit | DISPFlagDefinition | DISPFlagOptimized, unit: !2, retainedNodes: !36, keyInstructions: true)
!34 = !DISubroutineType(types: !35)
!35 = !{!6, !6}
!36 = !{!32}
!37 = !DILocation(line: 0, scope: !33, inlinedAt: !38)
!38 = distinct !DILocation(line: 5, column: 14, scope: !16)
!39 = !DILocation(line: 3, column: 44, scope: !33, inlinedAt: !38, atomGroup: 1, atomRank: 2)
!40 = !DILocation(line: 5, column: 27, scope: !16, atomGroup: 1, atomRank: 2)
!41 = !DILocation(line: 6, column: 8, scope: !16, atomGroup: 2, atomRank: 1)
!42 = !DILocation(line: 7, column: 15, scope: !16)
!43 = !DILocation(line: 7, column: 28, scope: !16)
!44 = !{!31, !13, i64 4}
!45 = !DILocation(line: 7, column: 23, scope: !16, atomGroup: 4, atomRank: 2)
!46 = !DILocation(line: 7, column: 3, scope: !16, atomGroup: 4, atomRank: 1)
!47 = distinct !DISubprogram(name: "main", scope: !3, file: !3, line: 9, type: !48, scopeLine: 9, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2, retainedNodes: !50, keyInstructions: true)
!48 = !DISubroutineType(types: !49)
!49 = !{!6}
!50 = !{!51}
!51 = !DILocalVariable(name: "corner", scope: !47, file: !3, line: 10, type: !20)
!52 = distinct !DIAssignID()
!53 = !DILocation(line: 0, scope: !47)
!54 = !DILocation(line: 10, column: 3, scope: !47)
!55 = !DILocation(line: 10, column: 27, scope: !47)
!56 = !DILocation(line: 10, column: 32, scope: !47, atomGroup: 1, atomRank: 2)
!57 = !DILocation(line: 10, column: 25, scope: !47, atomGroup: 1, atomRank: 1)
!58 = distinct !DIAssignID()
!59 = !DILocation(line: 10, column: 25, scope: !47)
!60 = distinct !DIAssignID()
!61 = !DILocation(line: 11, column: 18, scope: !47)
!62 = !DILocation(line: 11, column: 23, scope: !47)
!63 = !DILocation(line: 11, column: 10, scope: !47)
!64 = !DILocation(line: 11, column: 37, scope: !47, atomGroup: 3, atomRank: 3)
!65 = !DILocation(line: 11, column: 37, scope: !47, atomGroup: 3, atomRank: 2)
!66 = !DILocation(line: 12, column: 1, scope: !47)
!67 = !DILocation(line: 11, column: 3, scope: !47, atomGroup: 3, atomRank: 1)

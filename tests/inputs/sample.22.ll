; ModuleID = 'sample.22.bc'
source_filename = "sample.c"
target datalayout = "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"
target triple = "thumbv7m-unknown-none-eabi"

%struct.item = type { ptr, i64, float }

@count = dso_local global i32 2, align 4, !dbg !0
@tail = internal global ptr getelementptr inbounds nuw (i8, ptr @.str.3, i32 2), align 4, !dbg !38
@.str = private unnamed_addr constant [3 x i8] c"ab\00", align 1, !dbg !7
@.str.1 = private unnamed_addr constant [4 x i8] c"cde\00", align 1, !dbg !13
@items = internal unnamed_addr constant [2 x { ptr, [4 x i8], i64, float, [4 x i8] }] [{ ptr, [4 x i8], i64, float, [4 x i8] } { ptr @.str, [4 x i8] zeroinitializer, i64 1099511627776, float 5.000000e-01, [4 x i8] zeroinitializer }, { ptr, [4 x i8], i64, float, [4 x i8] } { ptr @.str.1, [4 x i8] zeroinitializer, i64 -3, float 2.000000e+00, [4 x i8] zeroinitializer }], align 8, !dbg !18
@.str.3 = private unnamed_addr constant [5 x i8] c"wxyz\00", align 1, !dbg !33

; Function Attrs: nofree norecurse nounwind memory(readwrite, argmem: read, target_mem0: none, target_mem1: none)
define dso_local range(i32 0, 2) i32 @main() local_unnamed_addr #0 !dbg !52 {
    #dbg_value(i64 0, !55, !DIExpression(), !58)
    #dbg_value(i32 0, !56, !DIExpression(), !59)
  %1 = load volatile i32, ptr @count, align 4, !dbg !60, !tbaa !48
  %2 = icmp sgt i32 %1, 0, !dbg !62
  br i1 %2, label %5, label %27, !dbg !63

3:                                                ; preds = %5
  %4 = icmp eq i64 %18, -2, !dbg !64
  br i1 %4, label %22, label %27, !dbg !65

5:                                                ; preds = %0, %5
  %6 = phi i32 [ %19, %5 ], [ 0, %0 ]
  %7 = phi i64 [ %18, %5 ], [ 0, %0 ]
    #dbg_value(i32 %6, !56, !DIExpression(), !59)
    #dbg_value(i64 %7, !55, !DIExpression(), !58)
  %8 = getelementptr inbounds nuw %struct.item, ptr @items, i32 %6, !dbg !66
  %9 = load i64, ptr %8, align 8, !dbg !67
  %10 = insertvalue [3 x i64] poison, i64 %9, 0, !dbg !67
  %11 = getelementptr inbounds nuw i8, ptr %8, i32 8, !dbg !67
  %12 = load i64, ptr %11, align 8, !dbg !67
  %13 = insertvalue [3 x i64] %10, i64 %12, 1, !dbg !67
  %14 = getelementptr inbounds nuw i8, ptr %8, i32 16, !dbg !67
  %15 = load i64, ptr %14, align 8, !dbg !67
  %16 = insertvalue [3 x i64] %13, i64 %15, 2, !dbg !67
  %17 = tail call fastcc i64 @weigh([3 x i64] %16), !dbg !67
  %18 = add nsw i64 %17, %7, !dbg !68
    #dbg_value(i64 %18, !55, !DIExpression(), !58)
  %19 = add nuw nsw i32 %6, 1, !dbg !69
    #dbg_value(i32 %19, !56, !DIExpression(), !59)
  %20 = load volatile i32, ptr @count, align 4, !dbg !60, !tbaa !48
  %21 = icmp slt i32 %19, %20, !dbg !70
  br i1 %21, label %5, label %3, !dbg !71, !llvm.loop !72

22:                                               ; preds = %3
  %23 = load volatile ptr, ptr @tail, align 4, !dbg !77, !tbaa !78
  %24 = load i8, ptr %23, align 1, !dbg !81, !tbaa !82
  %25 = icmp ne i8 %24, 121, !dbg !83
  %26 = zext i1 %25 to i32, !dbg !84
  br label %27, !dbg !85

27:                                               ; preds = %0, %22, %3
  %28 = phi i32 [ 1, %3 ], [ %26, %22 ], [ 1, %0 ]
  ret i32 %28, !dbg !86
}

; Function Attrs: mustprogress nofree noinline norecurse nounwind willreturn memory(read, inaccessiblemem: none, target_mem0: none, target_mem1: none)
define internal fastcc i64 @weigh([3 x i64] %0) unnamed_addr #1 !dbg !87 {
    #dbg_value(i64 poison, !91, !DIExpression(DW_OP_LLVM_convert, 64, DW_ATE_unsigned, DW_OP_LLVM_convert, 32, DW_ATE_unsigned, DW_OP_stack_value, DW_OP_LLVM_fragment, 0, 32), !93)
    #dbg_value(i64 poison, !91, !DIExpression(DW_OP_constu, 32, DW_OP_shr, DW_OP_LLVM_convert, 64, DW_ATE_unsigned, DW_OP_LLVM_convert, 32, DW_ATE_unsigned, DW_OP_stack_value, DW_OP_LLVM_fragment, 32, 32), !93)
    #dbg_value(i64 %6, !91, !DIExpression(DW_OP_LLVM_fragment, 64, 64), !93)
    #dbg_value(float %12, !91, !DIExpression(DW_OP_LLVM_fragment, 128, 32), !93)
    #dbg_value(i64 %10, !91, !DIExpression(DW_OP_constu, 32, DW_OP_shr, DW_OP_LLVM_convert, 64, DW_ATE_unsigned, DW_OP_LLVM_convert, 32, DW_ATE_unsigned, DW_OP_stack_value, DW_OP_LLVM_fragment, 160, 32), !93)
    #dbg_value(i32 0, !92, !DIExpression(), !93)
  %2 = extractvalue [3 x i64] %0, 0
    #dbg_value(i64 %2, !91, !DIExpression(DW_OP_constu, 32, DW_OP_shr, DW_OP_LLVM_convert, 64, DW_ATE_unsigned, DW_OP_LLVM_convert, 32, DW_ATE_unsigned, DW_OP_stack_value, DW_OP_LLVM_fragment, 32, 32), !93)
    #dbg_value(i64 %2, !91, !DIExpression(DW_OP_LLVM_convert, 64, DW_ATE_unsigned, DW_OP_LLVM_convert, 32, DW_ATE_unsigned, DW_OP_stack_value, DW_OP_LLVM_fragment, 0, 32), !93)
  %3 = trunc i64 %2 to i32
    #dbg_value(i32 %3, !91, !DIExpression(DW_OP_LLVM_fragment, 0, 32), !93)
  %4 = inttoptr i32 %3 to ptr
    #dbg_value(ptr %4, !91, !DIExpression(DW_OP_LLVM_fragment, 0, 32), !93)
  %5 = tail call i32 @strlen(ptr noundef nonnull dereferenceable(1) %4), !dbg !94
    #dbg_value(i32 0, !92, !DIExpression(), !93)
  %6 = extractvalue [3 x i64] %0, 1
  switch i32 %5, label %16 [
    i32 2, label %7
    i32 3, label %9
  ], !dbg !95

7:                                                ; preds = %1
  %8 = ashr i64 %6, 38, !dbg !96
  br label %16, !dbg !98

9:                                                ; preds = %1
  %10 = extractvalue [3 x i64] %0, 2
  %11 = trunc i64 %10 to i32
  %12 = bitcast i32 %11 to float
  %13 = fptosi float %12 to i32, !dbg !99
  %14 = sext i32 %13 to i64, !dbg !99
  %15 = mul nsw i64 %6, %14, !dbg !100
  br label %16, !dbg !101

16:                                               ; preds = %1, %9, %7
  %17 = phi i64 [ %15, %9 ], [ %8, %7 ], [ 100, %1 ], !dbg !102
  ret i64 %17, !dbg !103
}

; Function Attrs: nocallback nofree nounwind willreturn memory(argmem: read)
declare i32 @strlen(ptr captures(none)) local_unnamed_addr #2

attributes #0 = { nofree norecurse nounwind memory(readwrite, argmem: read, target_mem0: none, target_mem1: none) "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="cortex-m3" "target-features"="+armv7-m,+hwdiv,+soft-float,+thumb-mode,-aes,-bf16,-d32,-dotprod,-fp-armv8,-fp-armv8d16,-fp-armv8d16sp,-fp-armv8sp,-fp16,-fp16fml,-fp64,-fpregs,-fullfp16,-mve,-mve.fp,-neon,-sha2,-vfp2,-vfp2sp,-vfp3,-vfp3d16,-vfp3d16sp,-vfp3sp,-vfp4,-vfp4d16,-vfp4d16sp,-vfp4sp" "use-soft-float"="true" }
attributes #1 = { mustprogress nofree noinline norecurse nounwind willreturn memory(read, inaccessiblemem: none, target_mem0: none, target_mem1: none) "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="cortex-m3" "target-features"="+armv7-m,+hwdiv,+soft-float,+thumb-mode,-aes,-bf16,-d32,-dotprod,-fp-armv8,-fp-armv8d16,-fp-armv8d16sp,-fp-armv8sp,-fp16,-fp16fml,-fp64,-fpregs,-fullfp16,-mve,-mve.fp,-neon,-sha2,-vfp2,-vfp2sp,-vfp3,-vfp3d16,-vfp3d16sp,-vfp3sp,-vfp4,-vfp4d16,-vfp4d16sp,-vfp4sp" "use-soft-float"="true" }
attributes #2 = { nocallback nofree nounwind willreturn memory(argmem: read) }

!llvm.dbg.cu = !{!2}
!llvm.module.flags = !{!42, !43, !44, !45, !46}
!llvm.ident = !{!47}
!llvm.errno.tbaa = !{!48}

!0 = !DIGlobalVariableExpression(var: !1, expr: !DIExpression())
!1 = distinct !DIGlobalVariable(name: "count", scope: !2, file: !3, line: 5, type: !41, isLocal: false, isDefinition: true)
!2 = distinct !DICompileUnit(language: DW_LANG_C11, file: !3, producer: "Debian clang version 22.1.8 (1~deb12u1)", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, retainedTypes: !4, globals: !6, splitDebugInlining: false, nameTableKind: None)
!3 = !DIFile(filename: "sample.c", directory: ".", checksumkind: CSK_MD5, checksum: "67750ae4f982fb723f9b7ca02e0d1383")
!4 = !{!5}
!5 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!6 = !{!0, !7, !13, !18, !33, !38}
!7 = !DIGlobalVariableExpression(var: !8, expr: !DIExpression())
!8 = distinct !DIGlobalVariable(scope: null, file: !3, line: 3, type: !9, isLocal: true, isDefinition: true)
!9 = !DICompositeType(tag: DW_TAG_array_type, baseType: !10, size: 24, elements: !11)
!10 = !DIBasicType(name: "char", size: 8, encoding: DW_ATE_unsigned_char)
!11 = !{!12}
!12 = !DISubrange(count: 3)
!13 = !DIGlobalVariableExpression(var: !14, expr: !DIExpression())
!14 = distinct !DIGlobalVariable(scope: null, file: !3, line: 3, type: !15, isLocal: true, isDefinition: true)
!15 = !DICompositeType(tag: DW_TAG_array_type, baseType: !10, size: 32, elements: !16)
!16 = !{!17}
!17 = !DISubrange(count: 4)
!18 = !DIGlobalVariableExpression(var: !19, expr: !DIExpression())
!19 = distinct !DIGlobalVariable(name: "items", scope: !2, file: !3, line: 3, type: !20, isLocal: true, isDefinition: true)
!20 = !DICompositeType(tag: DW_TAG_array_type, baseType: !21, size: 384, elements: !31)
!21 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !22)
!22 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "item", file: !3, line: 2, size: 192, elements: !23)
!23 = !{!24, !27, !29}
!24 = !DIDerivedType(tag: DW_TAG_member, name: "name", scope: !22, file: !3, line: 2, baseType: !25, size: 32)
!25 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !26, size: 32)
!26 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !10)
!27 = !DIDerivedType(tag: DW_TAG_member, name: "weight", scope: !22, file: !3, line: 2, baseType: !28, size: 64, offset: 64)
!28 = !DIBasicType(name: "long long", size: 64, encoding: DW_ATE_signed)
!29 = !DIDerivedType(tag: DW_TAG_member, name: "scale", scope: !22, file: !3, line: 2, baseType: !30, size: 32, offset: 128)
!30 = !DIBasicType(name: "float", size: 32, encoding: DW_ATE_float)
!31 = !{!32}
!32 = !DISubrange(count: 2)
!33 = !DIGlobalVariableExpression(var: !34, expr: !DIExpression())
!34 = distinct !DIGlobalVariable(scope: null, file: !3, line: 4, type: !35, isLocal: true, isDefinition: true)
!35 = !DICompositeType(tag: DW_TAG_array_type, baseType: !10, size: 40, elements: !36)
!36 = !{!37}
!37 = !DISubrange(count: 5)
!38 = !DIGlobalVariableExpression(var: !39, expr: !DIExpression())
!39 = distinct !DIGlobalVariable(name: "tail", scope: !2, file: !3, line: 4, type: !40, isLocal: true, isDefinition: true)
!40 = !DIDerivedType(tag: DW_TAG_volatile_type, baseType: !25)
!41 = !DIDerivedType(tag: DW_TAG_volatile_type, baseType: !5)
!42 = !{i32 7, !"Dwarf Version", i32 5}
!43 = !{i32 2, !"Debug Info Version", i32 3}
!44 = !{i32 1, !"wchar_size", i32 4}
!45 = !{i32 1, !"min_enum_size", i32 4}
!46 = !{i32 7, !"debug-info-assignment-tracking", i1 true}
!47 = !{!"Debian clang version 22.1.8 (1~deb12u1)"}
!48 = !{!49, !49, i64 0}
!49 = !{!"int", !50, i64 0}
!50 = !{!"omnipotent char", !51, i64 0}
!51 = !{!"Simple C/C++ TBAA"}
!52 = distinct !DISubprogram(name: "main", scope: !3, file: !3, line: 17, type: !53, scopeLine: 17, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2, retainedNodes: !54, keyInstructions: true)
!53 = !DISubroutineType(types: !4)
!54 = !{!55, !56}
!55 = !DILocalVariable(name: "total", scope: !52, file: !3, line: 18, type: !28)
!56 = !DILocalVariable(name: "index", scope: !57, file: !3, line: 19, type: !5)
!57 = distinct !DILexicalBlock(scope: !52, file: !3, line: 19, column: 5)
!58 = !DILocation(line: 0, scope: !52)
!59 = !DILocation(line: 0, scope: !57)
!60 = !DILocation(line: 19, column: 33, scope: !61)
!61 = distinct !DILexicalBlock(scope: !57, file: !3, line: 19, column: 5)
!62 = !DILocation(line: 19, column: 31, scope: !61, atomGroup: 11, atomRank: 1)
!63 = !DILocation(line: 19, column: 5, scope: !57, atomGroup: 12, atomRank: 1)
!64 = !DILocation(line: 20, column: 18, scope: !52, atomGroup: 9, atomRank: 2)
!65 = !DILocation(line: 20, column: 24, scope: !52, atomGroup: 9, atomRank: 1)
!66 = !DILocation(line: 19, column: 64, scope: !61)
!67 = !DILocation(line: 19, column: 58, scope: !61)
!68 = !DILocation(line: 19, column: 55, scope: !61, atomGroup: 5, atomRank: 2)
!69 = !DILocation(line: 19, column: 45, scope: !61, atomGroup: 6, atomRank: 2)
!70 = !DILocation(line: 19, column: 31, scope: !61, atomGroup: 3, atomRank: 1)
!71 = !DILocation(line: 19, column: 5, scope: !57, atomGroup: 4, atomRank: 1)
!72 = distinct !{!72, !73, !74, !75, !76}
!73 = !DILocation(line: 19, column: 5, scope: !57)
!74 = !DILocation(line: 19, column: 76, scope: !57)
!75 = !{!"llvm.loop.mustprogress"}
!76 = !{!"llvm.loop.unroll.disable"}
!77 = !DILocation(line: 20, column: 28, scope: !52)
!78 = !{!79, !79, i64 0}
!79 = !{!"p1 omnipotent char", !80, i64 0}
!80 = !{!"any pointer", !50, i64 0}
!81 = !DILocation(line: 20, column: 27, scope: !52)
!82 = !{!50, !50, i64 0}
!83 = !DILocation(line: 20, column: 33, scope: !52)
!84 = !DILocation(line: 20, column: 24, scope: !52, atomGroup: 10, atomRank: 2)
!85 = !DILocation(line: 20, column: 24, scope: !52)
!86 = !DILocation(line: 20, column: 5, scope: !52, atomGroup: 10, atomRank: 1)
!87 = distinct !DISubprogram(name: "weigh", scope: !3, file: !3, line: 7, type: !88, scopeLine: 7, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagLocalToUnit | DISPFlagDefinition | DISPFlagOptimized, unit: !2, retainedNodes: !90, keyInstructions: true)
!88 = !DISubroutineType(types: !89)
!89 = !{!28, !22}
!90 = !{!91, !92}
!91 = !DILocalVariable(name: "item", arg: 1, scope: !87, file: !3, line: 7, type: !22)
!92 = !DILocalVariable(name: "length", scope: !87, file: !3, line: 8, type: !5)
!93 = !DILocation(line: 0, scope: !87)
!94 = !DILocation(line: 9, column: 5, scope: !87)
!95 = !DILocation(line: 10, column: 5, scope: !87, atomGroup: 5, atomRank: 1)
!96 = !DILocation(line: 11, column: 32, scope: !97, atomGroup: 6, atomRank: 2)
!97 = distinct !DILexicalBlock(scope: !87, file: !3, line: 10, column: 21)
!98 = !DILocation(line: 11, column: 13, scope: !97, atomGroup: 6, atomRank: 1)
!99 = !DILocation(line: 12, column: 34, scope: !97)
!100 = !DILocation(line: 12, column: 32, scope: !97, atomGroup: 7, atomRank: 2)
!101 = !DILocation(line: 12, column: 13, scope: !97, atomGroup: 7, atomRank: 1)
!102 = !DILocation(line: 0, scope: !97)
!103 = !DILocation(line: 15, column: 1, scope: !87, atomGroup: 9, atomRank: 1)

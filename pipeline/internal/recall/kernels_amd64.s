#include "go_asm.h"
#include "textflag.h"

// Bits are counted a nibble at a time, by looking each up in Y15. Y14 masks a nibble, and Y13 is zero.
#define PREPARE \
	MOVQ         $0x0302020102010100, DX; \
	VMOVQ        DX, X15;                 \
	MOVQ         $0x0403030203020201, DX; \
	VPINSRQ      $1, DX, X15, X15;        \
	VINSERTI128  $1, X15, Y15, Y15;       \
	MOVL         $0x0F, DX;               \
	VMOVQ        DX, X14;                 \
	VPBROADCASTB X14, Y14;                \
	VPXOR        Y13, Y13, Y13

// COUNT sets each byte of out to the number of its bits in which own and other differ.
#define COUNT(own, other, out) \
	VPXOR   other, own, out; \
	VPSRLW  $4, out, Y12;    \
	VPAND   Y14, out, out;   \
	VPAND   Y14, Y12, Y12;   \
	VPSHUFB out, Y15, out;   \
	VPSHUFB Y12, Y15, Y12;   \
	VPADDB  Y12, out, out

// HEAD compares the finding at SI with Y10 and Y11, leaves four sums in out, and moves to the next.
#define HEAD(out) \
	COUNT(Y10, (SI), out);  \
	COUNT(Y11, 32(SI), Y9); \
	VPADDB  Y9, out, out;   \
	VPSADBW Y13, out, out;  \
	ADDQ    R11, SI

// KEEP writes the rival with the given index and a count of R10. It keeps it by
// raising AX if that is within the limit, so there is no branch to mispredict.
#define KEEP(index) \
	MOVL index, rival_index(R8)(AX*8); \
	MOVL R10, rival_differ(R8)(AX*8);  \
	CMPL comparison_limit(R9), R10;    \
	SBBQ $-1, AX

// func siftAVX2(kept []rival, c *comparison) int
TEXT ·siftAVX2(SB), NOSPLIT, $0-40
	PREPARE
	MOVQ    kept_base+0(FP), R8
	MOVQ    kept_len+8(FP), CX
	MOVQ    c+24(FP), R9
	MOVQ    comparison_own(R9), DI
	VMOVDQU (DI), Y10
	VMOVDQU 32(DI), Y11
	MOVQ    comparison_signs(R9), SI
	MOVQ    comparison_stride(R9), R11
	SHLQ    $3, R11
	XORL    AX, AX
	XORL    BX, BX

four:
	HEAD(Y0)
	HEAD(Y1)
	HEAD(Y2)
	HEAD(Y3)

	// Give each finding 16 bits of each sum, and add the sums up in DX.
	VPSLLQ       $16, Y1, Y1
	VPSLLQ       $32, Y2, Y2
	VPSLLQ       $48, Y3, Y3
	VPOR         Y1, Y0, Y0
	VPOR         Y3, Y2, Y2
	VPOR         Y2, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPADDW       X1, X0, X0
	VPSHUFD      $0x4E, X0, X1
	VPADDW       X1, X0, X0
	VMOVQ        X0, DX

#define NEXT MOVWLZX DX, R10; KEEP(BX); SHRQ $16, DX; INCQ BX
	NEXT
	NEXT
	NEXT
	NEXT
	CMPQ BX, CX
	JLT  four
	VZEROUPPER
	MOVQ AX, ret+32(FP)
	RET

// func narrowAVX2(rivals []rival, c *comparison) int
TEXT ·narrowAVX2(SB), NOSPLIT, $0-40
	PREPARE
	MOVQ rivals_base+0(FP), R8
	MOVQ rivals_len+8(FP), CX
	MOVQ c+24(FP), R9
	MOVQ comparison_own(R9), DI
	MOVQ comparison_own+8(R9), R12
	XORL AX, AX
	XORL BX, BX

rival:
	MOVL  rival_index(R8)(BX*8), R13
	MOVL  rival_differ(R8)(BX*8), R10
	IMULL comparison_weight(R9), R10
	MOVQ  R13, SI
	IMULQ comparison_stride(R9), SI
	MOVQ  comparison_signs(R9), DX
	LEAQ  (DX)(SI*8), SI
	XORL  DX, DX
	VPXOR Y0, Y0, Y0

words:
	VMOVDQU (DI)(DX*8), Y1
	COUNT(Y1, (SI)(DX*8), Y1)
	VPSADBW Y13, Y1, Y1
	VPADDQ  Y1, Y0, Y0
	ADDQ    $4, DX
	CMPQ    DX, R12
	JLT     words

	VEXTRACTI128 $1, Y0, X1
	VPADDQ       X1, X0, X0
	VPSHUFD      $0x4E, X0, X1
	VPADDQ       X1, X0, X0
	VMOVQ        X0, DX
	ADDL         DX, R10
	KEEP(R13)
	INCQ         BX
	CMPQ         BX, CX
	JLT          rival
	VZEROUPPER
	MOVQ         AX, ret+32(FP)
	RET

// INSERT lets each lane of Y0 be reached from an earlier one, at a cost.
#define INSERT(back, cost) \
	VPERMPS Y0, back, Y1; \
	VSUBPS  cost, Y1, Y1; \
	VMAXPS  Y1, Y0, Y0

// func fillAVX2(r *cellRow, n int, l *lanes) float32
TEXT ·fillAVX2(SB), NOSPLIT, $0-28
	MOVQ         r+0(FP), R9
	MOVQ         n+8(FP), CX
	MOVQ         l+16(FP), R8
	MOVQ         cellRow_cells(R9), DI
	MOVQ         cellRow_above(R9), SI
	MOVQ         cellRow_hashes(R9), R10
	MOVQ         cellRow_shapes(R9), R11
	VPBROADCASTD cellRow_hash(R9), Y3
	VPBROADCASTD cellRow_shape(R9), Y4
	VBROADCASTSS cellRow_worth(R9), Y5
	VBROADCASTSS lanes_mismatch(R8), Y6
	VBROADCASTSS lanes_swap(R8), Y7
	VBROADCASTSS lanes_remove(R8), Y8
	VBROADCASTSS lanes_insert(R8), Y9
	VADDPS       Y9, Y9, Y10
	VADDPS       Y10, Y10, Y11
	VXORPS       Y12, Y12, Y12           // zero
	VXORPS       Y13, Y13, Y13           // the best pairing in each lane
	VBROADCASTSS (DI), Y14               // the cell before these eight
	XORL         AX, AX

eight:
	// Pair the tokens.
	VPCMPEQD  (R11)(AX*4), Y4, Y1
	VBLENDVPS Y1, Y7, Y6, Y0
	VPCMPEQD  (R10)(AX*4), Y3, Y1
	VBLENDVPS Y1, Y5, Y0, Y0
	VADDPS    4(SI)(AX*4), Y0, Y0
	VMAXPS    Y0, Y13, Y13

	// Or leave out the passage's token, or start afresh.
	VMOVUPS 8(SI)(AX*4), Y1
	VSUBPS  Y8, Y1, Y1
	VMAXPS  Y12, Y1, Y1
	VMAXPS  Y1, Y0, Y0

	// Or leave out some of the part's.
	VMOVDQU lanes_back1(R8), Y2
	INSERT(Y2, Y9)
	VMOVDQU lanes_back2(R8), Y2
	INSERT(Y2, Y10)
	VMOVDQU lanes_back4(R8), Y2
	INSERT(Y2, Y11)
	VSUBPS  lanes_ramp(R8), Y14, Y1
	VMAXPS  Y1, Y0, Y0

	VMOVUPS Y0, 4(DI)(AX*4)
	VMOVDQU lanes_last(R8), Y2
	VPERMPS Y0, Y2, Y14
	ADDQ    $8, AX
	CMPQ    AX, CX
	JLT     eight

	VEXTRACTF128 $1, Y13, X0
	VMAXPS       X13, X0, X0
	VPERMILPS    $0x4E, X0, X1
	VMAXPS       X1, X0, X0
	VPERMILPS    $0xB1, X0, X1
	VMAXPS       X1, X0, X0
	VZEROUPPER
	MOVSS        X0, ret+24(FP)
	RET

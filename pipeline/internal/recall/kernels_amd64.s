#include "go_asm.h"
#include "textflag.h"

// COUNT adds to R10 the bits that differ between the words at an offset from SI and from DI.
#define COUNT(offset) \
	MOVQ    offset(SI), DX; \
	XORQ    offset(DI), DX; \
	POPCNTQ DX, DX;         \
	ADDL    DX, R10

// KEEP writes the rival with the given index and a count of R10. It keeps it by
// raising AX if that is within the limit, so there is no branch to mispredict.
#define KEEP(index) \
	MOVL index, rival_index(R8)(AX*8); \
	MOVL R10, rival_differ(R8)(AX*8);  \
	CMPL comparison_limit(R9), R10;    \
	SBBQ $-1, AX

// func siftPOPCNT(kept []rival, c *comparison) int
TEXT ·siftPOPCNT(SB), NOSPLIT, $0-40
	MOVQ kept_base+0(FP), R8
	MOVQ kept_len+8(FP), CX
	MOVQ c+24(FP), R9
	MOVQ comparison_own(R9), DI
	MOVQ comparison_signs(R9), SI
	MOVQ comparison_stride(R9), R11
	XORL AX, AX
	XORL BX, BX

finding:
	XORL R10, R10
	COUNT(0)
	COUNT(8)
	COUNT(16)
	COUNT(24)
	COUNT(32)
	COUNT(40)
	COUNT(48)
	COUNT(56)
	KEEP(BX)
	LEAQ (SI)(R11*8), SI
	INCQ BX
	CMPQ BX, CX
	JLT  finding
	MOVQ AX, ret+32(FP)
	RET

// func narrowPOPCNT(rivals []rival, c *comparison) int
TEXT ·narrowPOPCNT(SB), NOSPLIT, $0-40
	MOVQ rivals_base+0(FP), R8
	MOVQ rivals_len+8(FP), CX
	MOVQ c+24(FP), R9
	MOVQ comparison_own(R9), R11
	MOVQ comparison_own+8(R9), R12
	LEAQ -32(R11)(R12*8), R12      // the last four words of own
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
	MOVQ  R11, DI

words:
	COUNT(0)
	COUNT(8)
	COUNT(16)
	COUNT(24)
	ADDQ $32, SI
	ADDQ $32, DI
	CMPQ DI, R12
	JLS  words
	KEEP(R13)
	INCQ BX
	CMPQ BX, CX
	JLT  rival
	MOVQ AX, ret+32(FP)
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

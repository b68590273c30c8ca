//go:build !purego && !portable

#include "textflag.h"

// func prefetch(from, to uintptr)
TEXT ·prefetch(SB), NOSPLIT, $0-16
	MOVQ from+0(FP), AX
	MOVQ to+8(FP), BX

line:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	CMPQ       AX, BX
	JCS        line
	PREFETCHT0 (BX)
	RET

// func prefetchEach(start uintptr, offsets []uint32)
TEXT ·prefetchEach(SB), NOSPLIT, $0-32
	MOVQ start+0(FP), AX
	MOVQ offsets_base+8(FP), SI
	MOVQ offsets_len+16(FP), CX
	JMP  test

line:
	MOVL       (SI), DX
	PREFETCHT0 (AX)(DX*1)
	ADDQ       $4, SI

test:
	DECQ CX
	JGE  line
	RET

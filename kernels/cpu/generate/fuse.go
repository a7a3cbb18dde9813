package main

import (
	"bytes"
	"fmt"
	"os"
)

// Go's assembler cannot encode relaxed SIMD's fused multiply-add. So the loops are assembled
// with two instructions in its place, which are rewritten in the linked module. The page
// undoes that for a browser without relaxed SIMD: see web/app/unfuse.js.

// mulAdd multiplies the top two vectors of the stack, and adds a register. The Nop marks it as ours.
func mulAdd(register string) string {
	return fmt.Sprintf("F32x4Mul; Get %s; F32x4Add; Nop", register)
}

// The assembler ends each vector instruction with a nop, 0x01. Between these lies the register's number.
var (
	multiplyAndGet = []byte{0xfd, 0xe6, 0x01, 0x01, 0x20}
	add            = []byte{0xfd, 0xe4, 0x01, 0x01, 0x01}
)

// fused has the same length and, but for rounding, the same effect.
func fused(register byte) []byte {
	return []byte{0x20, register, 0xfd, 0x85, 0x02, 0x01, 0x01, 0x01, 0x01, 0x01, 0x01}
}

// fuse rewrites each mulAdd in place, and counts them.
func fuse(module []byte) (count int) {
	for {
		at := bytes.Index(module, multiplyAndGet)
		if at < 0 {
			return count
		}
		site := module[at:]
		if module = site[len(multiplyAndGet):]; len(module) > 0 && bytes.HasPrefix(module[1:], add) {
			copy(site, fused(module[0]))
			count++
		}
	}
}

func fuseFile(path string) error {
	module, err := os.ReadFile(path)
	if err != nil || fuse(module) == 0 {
		return err
	}
	return os.WriteFile(path, module, 0o644)
}

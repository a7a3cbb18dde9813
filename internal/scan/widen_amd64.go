//go:build goexperiment.simd

package scan

import "simd/archsimd"

// widenBlocks converts as many whole vectors as it can of the types that scanners write, and returns how many
// samples that was.
func widenBlocks[T number](to []float32, from array[T]) (done int) {
	if !archsimd.X86.AVX2() {
		return 0
	}
	switch from := any(&from).(type) {
	case *array[int16]:
		for rest := *from; len(rest) >= 8 && len(to) >= 8; rest, to, done = rest[8:], to[8:], done+8 {
			archsimd.LoadInt16x8Array((*[8]int16)(rest)).ExtendToInt32().ConvertToFloat32().StoreArray((*[8]float32)(to))
		}
	case *array[uint16]:
		for rest := *from; len(rest) >= 8 && len(to) >= 8; rest, to, done = rest[8:], to[8:], done+8 {
			archsimd.LoadUint16x8Array((*[8]uint16)(rest)).ExtendToUint32().BitsToInt32().ConvertToFloat32().StoreArray((*[8]float32)(to))
		}
	case *array[uint8]:
		// Each load takes 16 bytes, of which it uses 8.
		for all := *from; done+40 <= len(all); done += 32 {
			in, out := (*[40]uint8)(all[done:]), (*[32]float32)(to[done:])
			widenBytes((*[8]float32)(out[0:]), (*[16]uint8)(in[0:]))
			widenBytes((*[8]float32)(out[8:]), (*[16]uint8)(in[8:]))
			widenBytes((*[8]float32)(out[16:]), (*[16]uint8)(in[16:]))
			widenBytes((*[8]float32)(out[24:]), (*[16]uint8)(in[24:]))
		}
	}
	archsimd.ClearAVXUpperBits()
	return done
}

func widenBytes(to *[8]float32, from *[16]uint8) {
	archsimd.LoadUint8x16Array(from).ExtendLo8ToUint32().BitsToInt32().ConvertToFloat32().StoreArray(to)
}

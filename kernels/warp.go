package kernels

// A warped picture is one seen through a draw's geometry.
type warped[T uint8 | uint16] struct {
	pixels []T
	h, w   int
	warp   [6]float32
}

func view[T uint8 | uint16](d *Draw, im *Images, all []T, picture float32) warped[T] {
	v := warped[T]{all[int(picture)*im.H*im.W:][:im.H*im.W], im.H, im.W, d.Warp}
	if d.Augmented == 0 {
		v.warp = [6]float32{1, 0, 0, 0, 1, 0}
	}
	return v
}

func (v *warped[T]) pixel(x, y int64) int64 {
	if uint64(x) >= uint64(v.w) || uint64(y) >= uint64(v.h) {
		return 0
	}
	return int64(v.pixels[y*int64(v.w)+x])
}

// add adds weight times the picture, interpolated linearly, at points a step apart along a row from (x, y).
// It counts in fixed point, as conversions to and from floats would take most of its time.
func (v *warped[T]) add(dst []float32, x, step, y, weight float32) {
	const whole, fraction = 32, 20 // bits below the point, in a position and in a share
	walk := func(warp []float32) (at, by int64) {
		ofX := float64(warp[0]) * (1 << whole)
		return int64(ofX*float64(x) + (float64(warp[1])*float64(y)+float64(warp[2]))*(1<<whole)), int64(ofX * float64(step))
	}
	sx, dx := walk(v.warp[:3])
	sy, dy := walk(v.warp[3:])
	pixels, w, h := v.pixels, int64(v.w), int64(v.h)
	weight /= 1 << (2 * fraction)
	for i := range dst {
		left, top, fx, fy := sx>>whole, sy>>whole, int64(uint32(sx)>>(whole-fraction)), int64(uint32(sy)>>(whole-fraction))
		sx, sy = sx+dx, sy+dy
		var a, b, c, d int64
		switch at := top*w + left; {
		case uint64(left) < uint64(w-1) && uint64(top) < uint64(h-1):
			a, b, c, d = int64(pixels[at]), int64(pixels[at+1]), int64(pixels[at+w]), int64(pixels[at+w+1])
		case uint64(left+1) <= uint64(w) && uint64(top+1) <= uint64(h):
			a, b, c, d = v.pixel(left, top), v.pixel(left+1, top), v.pixel(left, top+1), v.pixel(left+1, top+1)
		default:
			continue
		}
		above, below := a<<fraction+(b-a)*fx, c<<fraction+(d-c)*fx
		dst[i] += weight * float32(above<<fraction+(below-above)*fy)
	}
}

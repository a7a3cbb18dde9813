//go:build goexperiment.simd

package cpu

import "sulcus/kernels"

// This file fits unusual shapes to the usual kernels, at the cost of copies.

// A standIn is a copy of a tensor with its channels padded by zeros to whole vectors.
type standIn struct {
	tensor
	fill, drain         func() // copy the data in and out
	fillGrad, drainGrad func()
}

func newStandIn(l *layout, t tensor) standIn {
	s := standIn{Shape: t.Shape}
	s.C = padded(t.C)
	s.data = aligned(s.Len())
	if t.grad != nil {
		s.grad = aligned(s.Len())
	}
	copier := func(dst, src []float32, to, from int) func() {
		return l.team.split(len(dst)/to, to, func(_, lo, hi int) { restride(dst[lo*to:], src[lo*from:], hi-lo, to, from) })
	}
	s.fill, s.drain = copier(s.data, t.data, s.C, t.C), copier(t.data, s.data, t.C, s.C)
	s.fillGrad, s.drainGrad = copier(s.grad, t.grad, s.C, t.C), copier(t.grad, s.grad, t.C, s.C)
	return s
}

// inWholeVectors builds a kernel that keeps its number of channels, on stand-ins if that is not whole vectors.
// Parameters from number changed on are written by the forward pass.
func inWholeVectors(l *layout, at operands, changed int, build func(operands) kernels.Kernel) kernels.Kernel {
	if at.out.C%lanes == 0 {
		return build(at)
	}
	in, out := newStandIn(l, at.in[0]), newStandIn(l, at.out)
	wide := operands{in: []tensor{in.tensor}, out: out.tensor}
	fill, drain, drainGrad := in.fill, out.drain, in.drainGrad
	for i, t := range at.params {
		p := newStandIn(l, t)
		wide.params, fill, drainGrad = append(wide.params, p.tensor), inOrder(fill, p.fill), inOrder(drainGrad, p.drainGrad)
		if i >= changed {
			drain = inOrder(drain, p.drain)
		}
	}
	k := build(wide)
	return passes{inOrder(fill, k.Forward, drain), inOrder(out.fillGrad, k.Backward, drainGrad)}
}

// mostGroups is about where multiplying by zeros becomes slower than the reference's plain loops.
const mostGroups = 64

// newGrouped runs a grouped convolution as a full one, whose weights are zero between groups.
func newGrouped(l *layout, op kernels.Conv, at operands) kernels.Kernel {
	if op.Groups > mostGroups {
		return nil
	}
	own, groups, channels := at.params[0], op.Groups, at.in[0].C
	full := tensor{N: op.H, H: op.W, W: channels, C: op.Filters}
	full.data = aligned(full.Len())
	if own.grad != nil {
		full.grad = aligned(full.Len())
	}
	run := op.Filters / groups
	each := func(carry func(own, full int)) {
		for row := range op.H * op.W * channels {
			tap, group, channel := row/channels, row%channels/own.W, row%own.W
			carry((tap*own.W+channel)*op.Filters+group*run, row*op.Filters+group*run)
		}
	}
	spread := func() { each(func(i, j int) { copy(full.data[j:], own.data[i:][:run]) }) }
	collect := func() {
		if own.grad != nil {
			each(func(i, j int) { copy(own.grad[i:][:run], full.grad[j:]) })
		}
	}
	if at.constant {
		spread()
		spread = func() {}
	}
	op.Groups, at.params[0] = 1, full
	k := newConv(l, op, at)
	return passes{inOrder(spread, k.Forward), inOrder(k.Backward, collect)}
}

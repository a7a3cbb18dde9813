package train

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"sulcus/internal/classify"
	"sulcus/kernels"
	"sulcus/model"
)

// ErrDiverged reports a loss that is no longer a number.
var ErrDiverged = errors.New("training diverged: the loss is no longer a number; try a lower learning rate")

// An Epoch is the record of one pass over the training slices.
type Epoch struct {
	Loss               float64 `json:"loss"` // on the slices as drawn, masks included
	Accuracy           float64 `json:"accuracy"`
	ValidationLoss     float64 `json:"validation_loss"` // plain cross-entropy
	ValidationAccuracy float64 `json:"validation_accuracy"`
	Slices             int     `json:"slices"`
	Seconds            float64 `json:"seconds"` // spent on those, without validation
}

// A Trainer holds one training on a backend, and takes it an epoch at a time.
type Trainer struct {
	config  Config
	model   *model.Model
	dealer  *dealer
	weights *model.Weights
	scored  *model.Weights   // the weights, or their moving average
	state   []kernels.Buffer // all that a checkpoint must hold

	learn, check pass
	schedule     *schedule
	stepTable    kernels.Buffer
	losses       []kernels.Buffer
}

// A pass is a loop that draws slices and logs their logits.
type pass struct {
	loop
	draws             []kernels.Draw
	drawTable, logits kernels.Buffer
}

// The weights of the two parts of the loss on masks.
const maskEntropy, maskDice = 5, 1

// validationBatch is large enough to be fast, and small enough to stay in a cache.
const validationBatch = 16

// NewTrainer compiles the training of m. Without validation slices, epochs have no validation scores.
func NewTrainer(m *model.Model, c Config, data Data, backend kernels.Backend) (*Trainer, error) {
	if len(data.Train) == 0 {
		return nil, errors.New("there are no slices to train on")
	}
	t := &Trainer{config: c, model: m}
	var err error
	if t.dealer, err = newDealer(data, c); err != nil {
		return nil, err
	}
	if t.weights, err = model.Upload(m.Graph, backend, true); err != nil {
		return nil, err
	}
	t.scored, t.state = &model.Weights{Layout: t.weights.Layout, Data: t.weights.Data}, []kernels.Buffer{t.weights.Data}
	if c.Average > 0 {
		if t.scored, err = model.Upload(m.Graph, backend, false); err != nil {
			return nil, err
		}
		t.state = append(t.state, t.scored.Data)
	}
	if err := t.compileLearning(backend); err != nil {
		return nil, err
	}
	if len(data.Validation) > 0 {
		err = t.compileChecking(backend)
	}
	return t, err
}

func newPass(backend kernels.Backend, slices, batch int) pass {
	steps := (slices + batch - 1) / batch
	return pass{backend: backend, steps: steps, draws: make([]kernels.Draw, steps*batch)}
}

// forward adds the drawing of a batch and the network to a pass.
func (t *Trainer) forward(p *pass, o model.PlanOptions) (plan *model.Plan, draws kernels.Tensor, err error) {
	g := t.model.Graph
	o.Batch, o.Outputs = len(p.draws)/p.steps, []model.Value{g.Logits()}
	if p.drawTable, draws = p.feed(kernels.Shape{N: o.Batch, H: 1, W: 1, C: kernels.RowLen[kernels.Draw]()}); p.err != nil {
		return nil, draws, p.err
	}
	if plan, err = model.Compile(g, p.backend, o); err != nil {
		return nil, draws, err
	}
	p.add(kernels.Sample{Images: t.dealer.Images, Scaling: t.model.Preprocess.Scaling}, plan.Tensor(model.Input), draws)
	p.calls = append(p.calls, plan.Forward)
	p.logits = p.log(plan.Tensor(g.Logits()))
	return plan, draws, p.err
}

// learnsMasks reports whether the model's Where map gets a loss of its own.
func learnsMasks(m *model.Model, c Config, data Data) bool {
	return m.Graph.Where != model.Input && c.MaskWeight > 0 && data.hasOutlines()
}

func (t *Trainer) compileLearning(backend kernels.Backend) error {
	c, g, p := t.config, t.model.Graph, &t.learn
	*p = newPass(backend, len(t.dealer.Train), min(c.Batch, len(t.dealer.Train)))
	var step kernels.Tensor
	t.stepTable, step = p.feed(kernels.Vector(kernels.RowLen[kernels.Step]()))
	roots, masks := []model.Value{g.Logits()}, learnsMasks(t.model, c, t.dealer.Data)
	if masks {
		roots = append(roots, g.Where)
	}
	plan, draws, err := t.forward(p, model.PlanOptions{Roots: roots, Weights: t.weights, Step: step.Data})
	if err != nil {
		return err
	}
	t.losses = append(t.losses, p.minimise(kernels.CrossEntropy{Smoothing: float32(c.Smoothing)}, plan.Tensor(g.Logits()), draws))
	if masks {
		where := plan.Tensor(g.Where)
		_, mask := p.add(kernels.SampleMask{Images: t.dealer.Images, H: where.H, W: where.W}, kernels.Tensor{}, draws)
		loss := kernels.MaskLoss{Entropy: float32(c.MaskWeight * maskEntropy), Dice: float32(c.MaskWeight * maskDice)}
		t.losses = append(t.losses, p.minimise(loss, where, mask.Out))
	}
	p.calls = append(p.calls, plan.Backward)
	w := t.weights
	_, update := p.add(c.update(w.Decayed), vector(w.Data.Slice(0, w.Learned)), vector(w.Grad), step)
	t.state = append(t.state, update.Params[0].Data, update.Params[1].Data)
	if c.Average > 0 {
		p.add(kernels.Average{}, vector(t.scored.Data), vector(w.Data), step)
	}
	return p.record()
}

func (t *Trainer) compileChecking(backend kernels.Backend) error {
	items, p := t.dealer.Validation, &t.check
	*p = newPass(backend, len(items), min(max(validationBatch, t.config.Batch), len(items)))
	if _, _, err := t.forward(p, model.PlanOptions{Weights: t.scored}); err != nil {
		return err
	}
	for n := range p.draws {
		p.draws[n] = t.dealer.plain(items[n%len(items)])
	}
	p.drawTable.Write(kernels.Flatten(p.draws))
	return p.record()
}

// Steps is the number of steps in an epoch.
func (t *Trainer) Steps() int { return t.learn.steps }

// Epoch trains epoch number n, counted from 0, and reports steps as they are taken.
func (t *Trainer) Epoch(ctx context.Context, n int, stepped func(steps int)) (Epoch, error) {
	p, start := &t.learn, time.Now()
	if t.schedule == nil || t.schedule.taken != n*p.steps {
		t.schedule = newSchedule(t.config, t.config.Epochs*p.steps, n*p.steps)
	}
	steps := make([]kernels.Step, p.steps)
	for i := range steps {
		steps[i] = t.schedule.next()
	}
	t.dealer.deal(n, p.draws)
	t.stepTable.Write(kernels.Flatten(steps))
	p.drawTable.Write(kernels.Flatten(p.draws))
	if err := p.run(ctx, stepped); err != nil {
		return Epoch{}, err
	}
	e := Epoch{Slices: len(p.draws)}
	for _, log := range t.losses {
		for _, loss := range download(log) {
			e.Loss += float64(loss) / float64(e.Slices)
		}
	}
	_, e.Accuracy = p.score(e.Slices)
	e.Seconds = time.Since(start).Seconds()
	if items := t.dealer.Validation; len(items) > 0 {
		if err := t.check.run(ctx, func(int) {}); err != nil {
			return e, err
		}
		e.ValidationLoss, e.ValidationAccuracy = t.check.score(len(items))
	}
	if sum := e.Loss + e.ValidationLoss; math.IsNaN(sum) || math.IsInf(sum, 0) {
		return e, ErrDiverged
	}
	return e, nil
}

// score gives the cross-entropy and accuracy of a pass's first n draws.
func (p *pass) score(n int) (loss, accuracy float64) {
	logits, right := download(p.logits), 0
	classes := len(logits) / len(p.draws)
	for i, draw := range p.draws[:n] {
		probabilities := classify.Softmax(logits[i*classes:][:classes], 1)
		loss -= math.Log(probabilities[int(draw.Label)] + 1e-30)
		if slices.Index(probabilities, slices.Max(probabilities)) == int(draw.Label) {
			right++
		}
	}
	return loss / float64(n), float64(right) / float64(n)
}

package tune

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"sulcus/internal/atomicfile"
	"sulcus/internal/metrics"
	"sulcus/internal/search"
	"sulcus/internal/train"
)

// TableFile lists a study's trials, and is kept current.
const TableFile = "trials.csv"

var methodNames = map[string]string{"bayes": "Bayesian search", "grid": "grid search", "random": "random search"}

// Summary is a study in brief.
type Summary struct {
	Method   string       `json:"method"`
	Space    search.Space `json:"space"`
	Trials   int          `json:"trials"`
	Complete int          `json:"complete"`
	Pruned   int          `json:"pruned"`
	Failed   int          `json:"failed"`
	Running  int          `json:"running"` // or interrupted
	// Seconds adds up the finished trials' times, each since its last interruption.
	Seconds float64 `json:"trial_seconds"`
	// Best has the highest validation accuracy, which is its value. It is nil until a trial is complete.
	Best *search.Trial `json:"best"`
	// Flags repeat the best trial in `trainer train`.
	Flags string `json:"flags,omitempty"`
}

// Summarise reads the study in dir, which may be running.
func Summarise(dir string) (Summary, error) {
	journal, err := search.Read(dir)
	return summarise(journal), err
}

func summarise(journal search.Journal) Summary {
	trials := journal.Trials
	s := Summary{
		Method: journal.Settings[methodKey], Space: journal.Space, Trials: len(trials),
		Complete: search.Count(trials, search.Complete), Pruned: search.Count(trials, search.Pruned),
		Failed: search.Count(trials, search.Failed), Running: search.Count(trials, search.Running),
	}
	for _, t := range trials {
		s.Seconds += t.Seconds
	}
	if best, ok := search.Best(trials); ok {
		best.Worker = "" // metrics.json is shared, and need not name a machine
		s.Best, s.Flags = &best, trainFlags(journal.Header, best.Point)
	}
	return s
}

func (s Summary) tally() string {
	text := fmt.Sprintf("%d complete, %d pruned, %d failed", s.Complete, s.Pruned, s.Failed)
	if s.Running > 0 {
		text += fmt.Sprintf(", %d unfinished", s.Running)
	}
	return text
}

// trainFlags gives the flags with which `trainer train` repeats a trial: those that differ from the network's recipe.
func trainFlags(header search.Header, point search.Point) string {
	chosen, network := train.Settings(header.Settings).With(train.Settings(point)), "arch"
	if chosen["from"] != "" {
		chosen["from"], network = filepath.Base(chosen["from"]), "from"
	}
	recipe, _ := train.Settings{network: chosen[network], "optimizer": chosen["optimizer"]}.Resolve()
	var flags []string
	recipe.Flags().VisitAll(func(f *pflag.Flag) {
		value := chosen[f.Name]
		if f.Name == network || f.Name == "optimizer" || f.Name != "folds" && value != optimisersOwn && value != f.Value.String() {
			flags = append(flags, "--"+f.Name, shellWord(value))
		}
	})
	return strings.Join(flags, " ")
}

var plainWord = regexp.MustCompile(`^[\w+,./-]+$`)

// shellWord quotes text, if a shell would not read it as it stands.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func (s Summary) String() string {
	text := fmt.Sprintf("%d trials of %s: %s", s.Trials, methodNames[s.Method], s.tally())
	if s.Best != nil {
		text += fmt.Sprintf("\nBest: trial %d, with %s on validation\n  %s", s.Best.Number, metrics.Percent(s.Best.Value), s.Flags)
	}
	return text
}

func roughly(seconds float64) string {
	switch d := time.Duration(seconds * float64(time.Second)); {
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0f s", max(seconds, 1))
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f minutes", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.0f hours", d.Hours())
	default:
		return fmt.Sprintf("%.0f days", d.Hours()/24)
	}
}

// writeTable writes trials.csv. A trial with no value, or a parameter that did not apply, leaves its cell empty.
func writeTable(dir string, journal search.Journal) error {
	names := journal.Space.Names()
	rows := [][]string{append([]string{"trial", "state", "value"}, names...)}
	for _, t := range journal.Trials {
		row := []string{strconv.Itoa(t.Number), string(t.State), ""}
		if t.Scored() {
			row[2] = strconv.FormatFloat(t.Value, 'f', 6, 64)
		}
		for _, name := range names {
			row = append(row, t.Point[name])
		}
		rows = append(rows, row)
	}
	var table bytes.Buffer
	if err := csv.NewWriter(&table).WriteAll(rows); err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(dir, TableFile), table.Bytes())
}

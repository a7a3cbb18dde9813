package runfolder

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/samber/lo"
)

func TestLockClearsLitterFromItsOwnFolderAlone(t *testing.T) {
	root := t.TempDir()
	litter := func(folder string) string { return filepath.Join(root, folder, ".model.onnx.1.tmp") }
	for _, folder := range []string{"run[1]", "run1"} {
		lo.Must0(os.Mkdir(filepath.Join(root, folder), 0o755))
		lo.Must0(os.WriteFile(litter(folder), nil, 0o644))
	}
	lo.Must0(lo.Must(Lock(filepath.Join(root, "run[1]"), "run.json"))())
	_, own := os.Stat(litter("run[1]"))
	if _, other := os.Stat(litter("run1")); own == nil || other != nil {
		t.Errorf("its own litter gave %v, and the file of a run beside it %v", own, other)
	}
}

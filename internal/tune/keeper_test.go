package tune

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestAKeeperCatchesUpUnaskedAndRestsBetweenWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, full := time.Now(), errors.New("disk full")
		var writes []time.Duration
		k := keep(func() error {
			writes = append(writes, time.Since(start))
			if time.Sleep(time.Second); len(writes) > 2 {
				return full
			}
			return nil
		})
		for range 10 {
			check(k.outdate())
			time.Sleep(time.Second)
		}
		time.Sleep(time.Hour)
		if synctest.Wait(); !slices.Equal(writes, []time.Duration{0, keepingShare * time.Second}) {
			t.Errorf("ten changes in ten seconds were written at %v", writes)
		}
		check(k.outdate())
		time.Sleep(time.Hour)
		if asked, closed := k.outdate(), k.close(); !errors.Is(asked, full) || !errors.Is(closed, full) {
			t.Errorf("a failed write gave %v, and then %v", asked, closed)
		}
	})
}

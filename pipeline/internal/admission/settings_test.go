package admission

import "testing"

func TestANewSettingCountsOnlyOnceItIsChanged(t *testing.T) {
	t.Parallel()
	type section struct {
		Added int
		Model string
	}
	defaults := section{Added: 3}
	before := Digest(struct{ Model string }{"m"})
	for added, same := range map[int]bool{3: true, 0: false, 4: false} {
		if got := digestSection(section{added, "m"}, defaults, "Model") == before; got != same {
			t.Errorf("with the new setting at %d and its default at 3, same digest = %v", added, got)
		}
	}
}

package pipeline

import "testing"

func TestDoctorNeedsPgvectorWithIterativeScans(t *testing.T) {
	t.Parallel()
	for version, want := range map[string]bool{"0.7.4": false, "0.8.0": true, "0.10.1": true, "1.0": true} {
		if err := checkPgvector(version); (err == nil) != want {
			t.Errorf("%s: got %v", version, err)
		}
	}
}

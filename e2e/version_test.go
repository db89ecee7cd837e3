package e2e

import (
	"runtime"
	"testing"
)

func TestVersionIsToldInEachWayThatPeopleAsk(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	var build struct{ Version, Platform string }
	if h.json(&build, "version"); build.Version == "" || build.Platform != runtime.GOOS+"/"+runtime.GOARCH {
		t.Errorf("got %+v", build)
	}
	wantText(t, h.ok("version"), build.Version, build.Platform)
	wantText(t, h.ok("--version"), build.Version, build.Platform)
}

package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/gasto-dev/gasto/internal/interfaces/tty"
)

// version is set by the linker in a release. Other builds have Go's own stamp.
var version string

type build struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func init() { register(versionCommand) }

func versionCommand(a *app) *cobra.Command {
	return concernsThisMachine(&cobra.Command{
		Use:               "version",
		Short:             "Say which gasto this is",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			b := thisBuild()
			return a.show(b, nil, func() { a.out.Line(tty.Plain.Of("gasto " + b.String())) })
		},
	})
}

func thisBuild() build {
	b := build{Version: version, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		b.Version = cmp.Or(b.Version, info.Main.Version)
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				b.Commit = setting.Value
			}
		}
	}
	if b.Version == "" || b.Version == "(devel)" {
		b.Version = "unreleased"
	}
	return b
}

func (b build) String() string {
	facts := b.Go + ", " + b.Platform
	if b.Commit != "" {
		facts = b.Commit[:min(len(b.Commit), 12)] + ", " + facts
	}
	return b.Version + " (" + facts + ")"
}

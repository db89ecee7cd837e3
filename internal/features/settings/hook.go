package settings

import "slices"

// The names of the changes that have Claude Code run gasto.
const HookChange, PushChange, StatusLineChange = "hook", "push", "statusline"

// Hook returns the change that has Claude Code ask a command before each prompt
// and tool, and when a subagent returns, which may be because it was stopped.
func Hook(c Command) Change {
	hooks := []any{c.handler()}
	return Change{Name: HookChange, Edits: []Edit{
		c.on("UserPromptSubmit", map[string]any{"hooks": hooks}),
		c.on("PreToolUse", map[string]any{"hooks": hooks}),
		c.on("PostToolUse", map[string]any{"matcher": "Agent|Task", "hooks": hooks}),
	}}
}

// Push returns the change that has Claude Code run a command in the background
// as it starts and after each turn, and tells its hooks of the team's server.
func Push(c Command, to Server) Change {
	handler := c.handler()
	handler["async"] = true
	group := map[string]any{"hooks": []any{handler}}
	return Change{Name: PushChange, Edits: []Edit{
		Env("GASTO_URL", to.URL), Env("GASTO_KEY", to.Key), c.on("SessionStart", group), c.on("Stop", group),
	}}
}

// StatusLine returns the change that makes a command Claude Code's status line,
// which has no args and always goes through a shell.
func StatusLine(c Command) Change {
	return Change{Name: StatusLineChange, Edits: []Edit{
		{Key: Key{"statusLine", "type"}, Value: "command"},
		{Key: Key{"statusLine", "command"}, Value: c.Line(), Displaces: "your own status line"},
	}}
}

// on returns the edit that adds a group of hooks to an event. It takes the place
// of a group that does nothing but run the command in another form.
func (c Command) on(event string, group map[string]any) Edit {
	return Edit{Key: Key{"hooks", event}, Value: group, Append: true, Supersedes: func(other any) bool {
		handlers := handlersOf(other)
		return len(handlers) == 1 && c.isRunBy(handlers[0])
	}}
}

func handlersOf(group any) []any {
	value, _ := lookup(group, Key{"hooks"})
	handlers, _ := value.([]any)
	return handlers
}

// Runs reports whether one of Claude Code's hooks runs a command, in any form.
func (f *File) Runs(c Command) bool {
	events, _ := f.Get("hooks").(map[string]any)
	for _, event := range events {
		groups, _ := event.([]any)
		for _, group := range groups {
			if slices.ContainsFunc(handlersOf(group), c.isRunBy) {
				return true
			}
		}
	}
	return false
}

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/samber/lo"
)

var commandLine = regexp.MustCompile(`(?m)^\s*(?:bin/)?trainer ([a-z][^#|>&\n]*)`)

// commandLines finds the trainer's command lines in some text, without the program's name.
func commandLines(text string) (lines [][]string) {
	for _, match := range commandLine.FindAllStringSubmatch(strings.ReplaceAll(text, "\\\n", " "), -1) {
		lines = append(lines, strings.Fields(match[1]))
	}
	return lines
}

// checkCommandLine checks all that can be known without the line's files.
func checkCommandLine(t *testing.T, line []string) {
	t.Helper()
	root := rootCommand()
	root.InitDefaultCompletionCmd()
	cmd, rest, err := root.Find(line)
	for _, check := range []func() error{
		func() error { return cmd.ParseFlags(rest) },
		func() error { return cmd.ValidateArgs(cmd.Flags().Args()) },
		func() error { return cmd.ValidateRequiredFlags() },
		func() error { return cmd.ValidateFlagGroups() },
	} {
		if err == nil {
			err = check()
		}
	}
	if err != nil {
		t.Errorf("trainer %s: %v", strings.Join(line, " "), err)
	}
}

var (
	codeBlock = regexp.MustCompile("(?s)```.*?```|(?m:^    .*$)")
	localLink = regexp.MustCompile(`\]\(([^):#]+)[)#]`)
)

// manual gives the text of each page by its path.
func manual() map[string]string {
	pages := map[string]string{}
	for _, page := range append(lo.Must(filepath.Glob("../../docs/*.md")), "../../README.md") {
		pages[page] = string(lo.Must(os.ReadFile(page)))
	}
	return pages
}

func codeIn(text string) string { return strings.Join(codeBlock.FindAllString(text, -1), "\n") }

func TestTheManualsCommandsParseAndItsLinksLead(t *testing.T) {
	for page, text := range manual() {
		t.Run(filepath.Base(page), func(t *testing.T) {
			for _, line := range commandLines(codeIn(text)) {
				checkCommandLine(t, line)
			}
			for _, link := range localLink.FindAllStringSubmatch(text, -1) {
				if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
					t.Error(err)
				}
			}
		})
	}
}

package ui

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/upi-azure/upi/internal/problem"
)

// ci is a CI system. Its commands go to stderr, which both systems read, so that stdout holds only the result.
type ci interface {
	annotate(problem.Problem)
	publish(summary string, outputs []output) error
}

func detectCI(o Options) ci {
	switch {
	case o.Getenv("GITHUB_ACTIONS") == "true":
		return github{o}
	case strings.EqualFold(o.Getenv("TF_BUILD"), "true"):
		return azurePipelines{o}
	}
	return nil
}

type github struct{ Options }

var (
	githubText     = strings.NewReplacer("%", "%25", "\n", "%0A")
	githubProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

func (g github) annotate(p problem.Problem) {
	properties := "title=upi"
	if p.Place.File != "" {
		properties += ",file=" + githubProperty.Replace(sourcePath(p.Place.File, g.Dir, g.Getenv("GITHUB_WORKSPACE")))
		if p.Place.Line > 0 {
			properties += fmt.Sprintf(",line=%d", p.Place.Line)
		}
	}
	emit(g.Err, fmt.Sprintf("::%s %s::%s\n", level(p), properties, githubText.Replace(annotationText(p))))
}

func (g github) publish(summary string, outputs []output) error {
	var values strings.Builder
	for _, o := range outputs {
		values.WriteString(o.name + "=" + o.value + "\n")
	}
	return errors.Join(appendTo(g.Getenv("GITHUB_STEP_SUMMARY"), summary), appendTo(g.Getenv("GITHUB_OUTPUT"), values.String()))
}

func appendTo(path, text string) error {
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

type azurePipelines struct{ Options }

var (
	// The agent would replace $(name) in a variable's value with that variable, secret or not.
	azureText     = strings.NewReplacer("%", "%AZP25", "\n", "%0A", "$(", "$ (")
	azureProperty = strings.NewReplacer("%", "%AZP25", ";", "%3B", "]", "%5D")
)

func (a azurePipelines) command(name, text string) {
	emit(a.Err, "##vso["+name+"]"+azureText.Replace(defuse(text))+"\n")
}

func (a azurePipelines) annotate(p problem.Problem) {
	properties := "type=" + level(p)
	if p.Place.File != "" {
		properties += ";sourcepath=" + azureProperty.Replace(sourcePath(p.Place.File, a.Dir, a.Getenv("BUILD_SOURCESDIRECTORY")))
		if p.Place.Line > 0 {
			properties += fmt.Sprintf(";linenumber=%d", p.Place.Line)
		}
	}
	a.command("task.logissue "+properties, annotationText(p))
}

func (a azurePipelines) publish(summary string, outputs []output) error {
	for _, o := range outputs {
		a.command("task.setvariable variable="+o.name+";isOutput=true", o.value)
	}
	// The agent reads the file after upi has ended, and empties its directory after the job.
	file, err := os.CreateTemp(a.Getenv("AGENT_TEMPDIRECTORY"), "upi-*.md")
	if err != nil {
		return err
	}
	_, err = file.WriteString(summary)
	if err = errors.Join(err, file.Close()); err == nil {
		a.command("task.uploadsummary", oneLine(file.Name()))
	}
	return err
}

func level(p problem.Problem) string {
	if p.Severity == problem.SeverityWarning {
		return "warning"
	}
	return "error"
}

func annotationText(p problem.Problem) string {
	text := p.Cause
	if place := cmp.Or(p.Place.Field, p.Place.File); place != "" {
		text = place + ": " + text
	}
	if p.Remedy != "" {
		text += "\nfix: " + p.Remedy
	}
	return defuse(visible(text))
}

// sourcePath is a file's path from the top of the checkout, which is how an annotation finds its line.
func sourcePath(file, dir, checkout string) string {
	if inDir := filepath.Join(dir, file); !filepath.IsAbs(file) {
		if _, err := os.Stat(inDir); err == nil {
			file = inDir
		}
	}
	if absolute, err := filepath.Abs(file); err == nil {
		if relative, err := filepath.Rel(checkout, absolute); err == nil && filepath.IsLocal(relative) {
			file = relative
		}
	}
	return defuse(oneLine(filepath.ToSlash(file)))
}

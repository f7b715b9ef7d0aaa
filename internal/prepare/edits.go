package prepare

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/upi-azure/upi/internal/manifests"
	"github.com/upi-azure/upi/internal/problem"
	"github.com/upi-azure/upi/internal/workdir"
)

// requiredManifests are the files by which the installer tells that a folder is on disk.
// Without one it silently goes back to the manifests as it first made them.
func requiredManifests() []string {
	return []string{
		"manifests/cluster-config.yaml",
		"openshift/99_openshift-cluster-api_master-user-data-secret.yaml",
		"openshift/99_openshift-cluster-api_worker-user-data-secret.yaml",
	}
}

// edits is what the user did in manifests/, openshift/ and tls/.
type edits struct {
	onDisk   manifests.Tree
	supplied []string       // the user's own files, which upi never writes or removes
	changed  manifests.Tree // generated files, as edited
	deleted  []string       // generated files
	names    []string       // all that differs from what upi left: changed, deleted and added
}

func readEdits(dir *workdir.Dir, record workdir.Record) (e edits, err error) {
	if e.onDisk, err = readInstallerFolders(dir.Root()); err != nil {
		return e, err
	}
	edited := e.onDisk
	if record.Stage == workdir.StageManifests {
		e.names = slices.DeleteFunc(differences(record.Generated, digests(e.onDisk)), func(name string) bool {
			return slices.Contains(record.Supplied, name)
		})
	} else {
		e.names = record.Edited
		if edited, err = readExisting(dir.Path(workdir.EditsFolder), e.names); err != nil {
			return e, err
		}
	}
	e.changed = manifests.Tree{}
	for _, name := range e.names {
		_, generated := record.Generated[name]
		if data, present := edited[name]; generated && present {
			e.changed[name] = data
		} else if generated {
			e.deleted = append(e.deleted, name)
		}
	}
	e.supplied = slices.DeleteFunc(e.onDisk.Names(), func(name string) bool {
		_, generated := record.Generated[name]
		return generated && record.Stage == workdir.StageManifests
	})
	return e, nil
}

func (e edits) missingRequired() []string {
	return slices.DeleteFunc(requiredManifests(), func(name string) bool { return !slices.Contains(e.deleted, name) })
}

// checkLocalFiles validates what the user wrote in the directory's own folders.
func (j *job) checkLocalFiles(generate bool) (problems problem.List) {
	written := manifests.Tree{}
	for _, name := range j.edits.supplied {
		written[name] = j.edits.onDisk[name]
	}
	if !generate {
		maps.Copy(written, j.edits.changed)
	}
	for _, name := range written.Names() {
		problems = append(problems, manifests.Check(name, written[name])...)
	}
	if generate || problems.HasErrors() {
		return problems
	}
	for _, name := range j.edits.missingRequired() {
		problems = append(problems, problem.New(problem.Place{File: name},
			"is missing, and without it the installer would ignore the rewritten manifests beside it",
			"restore it, or start again with upi prepare --renew"))
	}
	if problems.HasErrors() {
		return problems
	}
	_, problems = j.checkNamesIn(j.edits.onDisk)
	return problems
}

// carryEdits repeats the hand edits on newly generated files. An edit is repeated only where the file came out
// as it did before; otherwise it would bring back old certificates or settings, and is set aside for the user.
func (j *job) carryEdits(files manifests.Tree) error {
	deleted := j.edits.deleted
	if len(j.edits.missingRequired()) > 0 {
		deleted = nil // a folder was lost, not edited
	}
	var carried, stuck []string
	for _, name := range slices.Concat(j.edits.changed.Names(), deleted) {
		edited, changed := j.edits.changed[name]
		switch {
		case !changed:
			delete(files, name)
			carried = append(carried, name)
		case digest(files[name]) == j.record.Generated[name]:
			files[name] = edited
			carried = append(carried, name)
		default:
			files[path.Join(workdir.UnappliedFolder, name)] = edited
			stuck = append(stuck, name)
		}
	}
	if len(stuck) > 0 {
		cause := fmt.Sprintf("the hand edits to %s cannot be carried over, because the installer now generates something else there", strings.Join(stuck, ", "))
		if j.StopAfter != workdir.StageManifests {
			return problem.Refused.Err(problem.At("--renew"), cause, "add --stop-after manifests, repeat those edits, then run upi prepare")
		}
		j.Events.Warn(problem.Warning(problem.At("--renew"), cause,
			fmt.Sprintf("repeat them before you run upi prepare; your versions are in %s", j.Dir.Path(workdir.UnappliedFolder))))
	}
	if len(carried) > 0 {
		j.Events.Notef("Carried over the hand edits to %s.", strings.Join(carried, ", "))
	}
	return nil
}

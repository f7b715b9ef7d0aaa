package prepare

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/upi-azure/upi/internal/config"
	"github.com/upi-azure/upi/internal/manifests"
	"github.com/upi-azure/upi/internal/problem"
	"github.com/upi-azure/upi/internal/workdir"
)

// extras is what upi.yaml lists under manifests.
type extras struct {
	files  manifests.Tree // by their names for the installer
	inputs []string       // the sources that lie inside the install directory
}

// addedDigests covers every file that the user adds to the installer's, by either way.
func (j *job) addedDigests() map[string]string {
	files := j.edits.suppliedFiles()
	maps.Copy(files, j.extras.files)
	return digests(files)
}

// source is a file of the user's and the name under which the installer gets it.
type source struct{ path, name string }

func readExtras(dir *workdir.Dir, c *config.Cluster) (extras, problem.List) {
	at := c.Place("manifests")
	sources, problems := listSources(dir, c.Manifests, at)
	e := extras{files: manifests.Tree{}}
	from := map[string]string{}
	for _, s := range sources {
		relative, err := filepath.Rel(dir.Root(), s.path)
		inside := err == nil && filepath.IsLocal(relative)
		relative = filepath.ToSlash(relative)
		if inside && slices.Contains(workdir.InstallerFolders(), path.Dir(relative)) || from[s.name] == s.path {
			continue // taken in already
		}
		if other, taken := from[s.name]; taken {
			problems = append(problems, problem.New(at, fmt.Sprintf("%s and %s would both become %s", other, s.path, s.name), "rename one of them"))
			continue
		}
		data, err := os.ReadFile(s.path)
		if err != nil {
			problems = append(problems, problem.New(at, err.Error(), "make the file readable"))
			continue
		}
		problems = append(problems, manifests.Check(s.path, data)...)
		e.files[s.name], from[s.name] = data, s.path
		if inside {
			e.inputs = append(e.inputs, relative)
		}
	}
	return e, problems
}

func listSources(dir *workdir.Dir, entries []string, at problem.Place) (all []source, problems problem.List) {
	for _, entry := range entries {
		if filepath.Clean(entry) == dir.Root() {
			continue // ccoctl wrote straight into the directory, whose folders are taken in anyway
		}
		sources, err := sourcesOf(entry)
		switch {
		case err != nil:
			problems = append(problems, problem.New(at, err.Error(), "name a manifest, a folder of manifests, or ccoctl's output folder"))
		case len(sources) == 0:
			problems = append(problems, problem.Warning(at, entry+" holds no manifest",
				"the installer reads only files that end in .yaml, .yml or .json, and no nested folders"))
		}
		all = append(all, sources...)
	}
	return all, problems
}

// sourcesOf takes a manifest, a folder of them, or a folder laid out like ccoctl's: manifests/, openshift/ and tls/.
func sourcesOf(entry string) (sources []source, err error) {
	info, err := os.Stat(entry)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		if !manifests.IsManifest(entry) {
			return nil, fmt.Errorf("the installer would ignore %s, which does not end in .yaml, .yml or .json", entry)
		}
		return []source{{entry, path.Join("manifests", info.Name())}}, nil
	}
	loose, err := filesIn(entry)
	if err != nil {
		return nil, err
	}
	for _, base := range slices.DeleteFunc(loose, func(base string) bool { return !manifests.IsManifest(base) }) {
		sources = append(sources, source{filepath.Join(entry, base), path.Join("manifests", base)})
	}
	nested, err := listInstallerFolders(entry)
	for _, name := range nested {
		sources = append(sources, source{filepath.Join(entry, filepath.FromSlash(name)), name})
	}
	return sources, err
}

// listInstallerFolders names the files below root that the installer would read.
func listInstallerFolders(root string) (names []string, err error) {
	for _, folder := range workdir.InstallerFolders() {
		bases, err := filesIn(filepath.Join(root, folder))
		if err != nil {
			return nil, err
		}
		for _, base := range bases {
			if folder == "tls" || manifests.IsManifest(base) {
				names = append(names, path.Join(folder, base))
			}
		}
	}
	return names, nil
}

// filesIn lists a folder, which may be missing, without its folders and hidden files.
func filesIn(folder string) (bases []string, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	for _, entry := range entries {
		if !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			bases = append(bases, entry.Name())
		}
	}
	return bases, nil
}

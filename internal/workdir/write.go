package workdir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const temporaryPrefix = ".upi-tmp-"

func isTemporary(base string) bool { return strings.HasPrefix(base, temporaryPrefix) }

// WriteFile replaces a file in one step, with mode 0600, making its folders as needed.
// Whenever the process dies, the file has its old content or its new one.
func WriteFile(path string, data []byte) error {
	if err := writeAndRename(path, data); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

func writeAndRename(path string, data []byte) error {
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(folder, temporaryPrefix)
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	if err = errors.Join(err, temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
	}
	return err
}

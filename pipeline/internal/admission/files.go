package admission

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"precedent/internal/textfile"
)

// File is a manifest or an evidence file as it was at one moment.
type File struct {
	Path string
	data []byte
	info fs.FileInfo
}

// readFile returns the file, or what is wrong with it, worded to follow its name.
// Every check is made on the open file, so that it cannot be swapped between
// the check and the read; O_NONBLOCK keeps a named pipe from hanging the open.
func readFile(path string, limit int64, flags int) (File, string) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|flags, 0)
	if err != nil {
		return File{}, describe(err)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return File{}, describe(err)
	}
	if !info.Mode().IsRegular() {
		return File{}, "is not a regular file"
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return File{}, describe(err)
	}
	if int64(len(data)) > limit {
		return File{}, fmt.Sprintf("is larger than %d KiB", limit>>10)
	}
	return File{Path: path, data: data, info: info}, ""
}

func describe(err error) string {
	var pathErr *fs.PathError
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "does not exist"
	case errors.Is(err, syscall.ELOOP):
		return "is a symbolic link"
	case errors.As(err, &pathErr):
		err = pathErr.Err
	}
	return "cannot be read: " + err.Error()
}

// readCatalog follows a link: the catalog is configuration, read once.
func readCatalog(path string) ([]byte, string) {
	file, problem := readFile(path, maxCatalogBytes, 0)
	if problem != "" {
		return nil, problem
	}
	return asUTF8(file.data)
}

// readSealed refuses a link, whose target could change with nobody's review.
func readSealed(path string, limit int64) (File, string) {
	return readFile(path, limit, syscall.O_NOFOLLOW)
}

// asUTF8 undoes what an editor on Windows does to a file's encoding.
func asUTF8(data []byte) ([]byte, string) {
	data, err := textfile.ReadAll(bytes.NewReader(data), maxEvidenceBytes)
	if err != nil {
		return nil, "is not text: " + err.Error()
	}
	return data, ""
}

// Digest hashes the file's bytes.
func (f File) Digest() string { return digestBytes(f.data) }

// Untouched reports whether the file was neither replaced nor written to since
// earlier was read on this machine, even with the same bytes.
func (f File) Untouched(earlier File) bool {
	return os.SameFile(f.info, earlier.info) && f.info.ModTime().Equal(earlier.info.ModTime())
}

// Holds reports whether the file's bytes are data.
func (f File) Holds(data []byte) bool { return bytes.Equal(f.data, data) }

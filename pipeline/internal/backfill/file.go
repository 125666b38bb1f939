package backfill

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"precedent/internal/fault"
	"precedent/internal/repo"
	"precedent/internal/together"
	"precedent/pipeline/internal/history"
	"precedent/pipeline/internal/slice"
	"precedent/store"
)

const (
	// stageBytes is how much of a file a command holds before it writes.
	stageBytes = 4 << 20
	// stageInterval keeps the import of a slow pipe from looking abandoned.
	stageInterval = time.Minute
	maxFileRepos  = 10_000
	discardWithin = 30 * time.Second
)

// fileRead is what the whole of a file turned out to say.
type fileRead struct {
	dates history.DateOrder
	// narrow is set if the file holds the requested repo among others.
	narrow bool
}

// readFile hands each record of the request's file to visit, with the repo
// that it is for. It counts in result the rows that are for none.
func (im *Importer) readFile(req Request, result *Result, visit func(repo string, r history.Record) error) (read fileRead, err error) {
	options := history.Options{Withholds: im.Config.Privacy.Withholds, Sites: im.Config.Sites(), Checkout: req.Checkout, Dates: history.DateOrder(req.Dates)}
	if !slices.Contains([]history.DateOrder{"", history.DayFirst, history.MonthFirst}, options.Dates) {
		return read, fault.New(fault.Usage, "%.20q is no order of a date", req.Dates).WithHint("use dmy or mdy")
	}
	if req.Repo != "" {
		if req.Repo, err = repo.Name(req.Repo); err != nil {
			return read, err
		}
	}
	named := map[string]bool{}
	records, withoutRepo := 0, 0
	read.dates, err = history.Read(req.From, options, func(r history.Record) error {
		if records++; req.Progress != nil && records%1000 == 0 {
			req.Progress(records)
		}
		if r.Rule != nil {
			r = checkedRule(r)
		}
		repo := cmp.Or(req.Repo, r.Repo)
		if (r.ThreadID != "" || r.Rule != nil) && repo == "" {
			withoutRepo++
			r = history.Record{Line: r.Line, Skip: history.Invalid, Problem: "the record names no repo"}
		}
		if r.ThreadID == "" && r.Rule == nil {
			result.skip(r)
			return nil
		}
		if named[r.Repo] = true; len(named) > maxFileRepos {
			return fault.New(fault.InputTooLarge, "line %d: the file names more than %d repos", r.Line, maxFileRepos).WithHint("split it")
		}
		return visit(repo, r)
	})
	delete(named, "")
	read.narrow = req.Repo != "" && len(named) > 1
	switch {
	case err != nil:
	case withoutRepo > 0 && len(named) == 0:
		err = fault.New(fault.Usage, "the file does not say which repo it is about").WithHint("name it with --repo REPO")
	case read.narrow && !named[req.Repo]:
		err = fault.New(fault.Usage, "the file holds %d repos, and %s is not among them", len(named), req.Repo).
			WithHint("leave out --repo to import each under its own name, or name one of them")
	}
	return read, err
}

// stager writes a file's records to the database, where any worker can reach them.
type stager struct {
	store   *store.Store
	repo    func(ctx context.Context, name string) (store.Repo, error)
	uploads map[string]*upload
	bytes   int
	flushed time.Time

	// One flush is written while the file is read on. It alone uses failure, and all of an upload but pending.
	writing together.Group
	failure error
}

// upload is the part of a file that is for one repo.
type upload struct {
	repo     store.Repo
	importID int64
	staged   int64
	pending  [][]byte
}

// Stage stores the records of a file, and then calls queue for each repo in it.
// It queues nothing unless the whole file could be read.
func (im *Importer) Stage(ctx context.Context, req Request,
	queue func(context.Context, store.Repo, Params) (slice.TaskState, error),
) (result Result, err error) {
	result = NewResult()
	result.Tasks = []slice.TaskState{}
	s := stager{store: im.Store, repo: im.Repo, uploads: map[string]*upload{}, flushed: time.Now()}
	defer func() {
		_ = s.wait()
		// This drops the imports that no task took over. If it fails or never runs,
		// a later call finds them abandoned.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), discardWithin)
		defer cancel()
		_ = im.Store.DiscardImports(ctx, importIDs(s.uploads))
	}()
	read, err := im.readFile(req, &result, func(repo string, r history.Record) error { return s.add(ctx, repo, r) })
	if err != nil {
		return result, err
	}
	if err := cmp.Or(s.flush(ctx), s.wait()); err != nil {
		return result, err
	}
	for _, name := range slices.Sorted(maps.Keys(s.uploads)) {
		u := s.uploads[name]
		task, err := queue(ctx, u.repo, Params{Import: u.importID, Dates: read.dates, Narrow: read.narrow, Full: req.Full})
		if err != nil {
			return result, err
		}
		result.Tasks = append(result.Tasks, task)
	}
	return result, nil
}

func (s *stager) add(ctx context.Context, repo string, r history.Record) error {
	encoded, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if s.uploads[repo] == nil {
		s.uploads[repo] = &upload{}
	}
	s.uploads[repo].pending = append(s.uploads[repo].pending, encoded)
	if s.bytes += len(encoded); s.bytes < stageBytes && time.Since(s.flushed) < stageInterval {
		return ctx.Err()
	}
	return s.flush(ctx)
}

// flush starts to write the pending records. Its error is that of the flush before it.
func (s *stager) flush(ctx context.Context) error {
	if err := s.wait(); err != nil {
		return err
	}
	uploads, records := maps.Clone(s.uploads), map[string][][]byte{}
	for name, u := range uploads {
		records[name], u.pending = u.pending, nil
	}
	s.bytes, s.flushed = 0, time.Now()
	s.writing.Go(func() { s.failure = s.write(ctx, uploads, records) })
	return nil
}

func (s *stager) wait() error {
	s.writing.Wait()
	return s.failure
}

func (s *stager) write(ctx context.Context, uploads map[string]*upload, records map[string][][]byte) (err error) {
	for name, u := range uploads {
		if len(records[name]) == 0 {
			continue
		}
		if u.importID == 0 {
			if u.repo, err = s.repo(ctx, name); err != nil {
				return err
			}
		}
		err = s.store.Write(ctx, store.Fence{Repo: u.repo}, func(tx *store.Tx) (err error) {
			if u.importID == 0 {
				if u.importID, err = tx.BeginImport(ctx); err != nil {
					return err
				}
			}
			return tx.StageRecords(ctx, u.importID, u.staged, records[name])
		})
		if err != nil {
			return err
		}
		u.staged += int64(len(records[name]))
	}
	return s.store.TouchImports(ctx, importIDs(uploads))
}

func importIDs(uploads map[string]*upload) (ids []int64) {
	for _, u := range uploads {
		ids = append(ids, u.importID)
	}
	return ids
}

// importStaged stores the next batch of a staged file.
func (b *run) importStaged(ctx context.Context) error {
	return b.commit(ctx, func(tx *store.Tx) error {
		staged, err := tx.TakeRecords(ctx, b.params.Import, b.cursor.Position)
		if err != nil {
			return err
		}
		if len(staged) == 0 {
			return b.endImport(ctx, tx, b.params.Import)
		}
		b.cursor.Position += int64(len(staged))
		all, errs := make([]history.Record, len(staged)), make([]error, len(staged))
		together.Each(len(staged), func(i int) { errs[i] = json.Unmarshal(staged[i], &all[i]) })
		if err := cmp.Or(errs...); err != nil {
			return err
		}
		var records, rules []history.Record
		for _, r := range all {
			wanted := !b.params.Narrow || r.Repo == "" || r.Repo == tx.Repo.Name
			switch r.Settle(b.params.Dates); {
			case wanted && r.Rule != nil:
				rules = append(rules, r)
			case wanted:
				records = append(records, r)
			case r.Reply == nil && r.Rule == nil:
				b.result.count(string(history.OtherRepo), 1)
			}
		}
		if err := b.importRecords(ctx, tx, b.params.Import, records); err != nil {
			return err
		}
		return b.importRules(ctx, tx, rules)
	})
}

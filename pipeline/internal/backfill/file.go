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
		// This drops the imports that no task took over. If it fails or never runs,
		// a later call finds them abandoned.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), discardWithin)
		defer cancel()
		_ = im.Store.DiscardImports(ctx, s.importIDs())
	}()
	read, err := im.readFile(req, &result, func(repo string, r history.Record) error { return s.add(ctx, repo, r) })
	if err != nil {
		return result, err
	}
	if err := s.flush(ctx); err != nil {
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

func (s *stager) flush(ctx context.Context) (err error) {
	for name, u := range s.uploads {
		if len(u.pending) == 0 {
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
			return tx.StageRecords(ctx, u.importID, u.staged, u.pending)
		})
		if err != nil {
			return err
		}
		u.staged, u.pending = u.staged+int64(len(u.pending)), nil
	}
	s.bytes, s.flushed = 0, time.Now()
	return s.store.TouchImports(ctx, s.importIDs())
}

func (s *stager) importIDs() (ids []int64) {
	for _, u := range s.uploads {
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
		var records, rules []history.Record
		for _, encoded := range staged {
			var r history.Record
			if err := json.Unmarshal(encoded, &r); err != nil {
				return err
			}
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

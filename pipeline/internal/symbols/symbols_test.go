package symbols

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

func sample(t testing.TB, name string) string {
	t.Helper()
	// Go's sample has another ending, or the tools would take it for ours.
	source, err := os.ReadFile(filepath.Join("testdata", strings.Replace(name, ".go", ".go.txt", 1)))
	if err != nil {
		t.Fatal(err)
	}
	return string(source)
}

func describe(file File) (definitions, references []string) {
	for _, d := range file.Definitions {
		definitions = append(definitions, fmt.Sprintf("%s %s %d-%d", d.Kind, d.Qualified(), d.Line, d.EndLine))
	}
	for _, r := range file.References {
		name := strings.TrimPrefix(r.Qualifier+"."+r.Name, ".")
		if r.Call {
			name += "()"
		}
		references = append(references, fmt.Sprintf("%s:%d", name, r.Line))
	}
	return definitions, references
}

// languages holds every definition of each sample, references that must be
// found, and look-alikes that must not.
var languages = []struct {
	file, definitions, references, notReferences string
}{
	{
		"ledger.go",
		`constant MaxEntries 10-10, constant minAmount 11-11, variable ErrClosed 14-14, type Cents 16-16,
		interface Store 18-20, method Store.Save 19-19, struct Entry 22-24, field Entry.Amount 23-23,
		struct Ledger 26-30, field Ledger.mu 27-27, field Ledger.store 28-28, field Ledger.entries 29-29,
		function New 32-34, method Ledger.Post 37-48, method Ledger.full 51-51, function validate 53-53`,
		`errors.New():14 sync.Mutex:27 Store:28 Ledger:37 Cents:38 Ledger.full():39 ErrClosed:40 Entry.Amount:42
		Entry.Amount:44 minAmount:44 validate():46 store.Save():47 MaxEntries:51 New():53`,
		"validate():43 amount:42 entry:46 len():51 Post:37",
	},
	{
		"billing.py",
		`constant MAX_RETRIES 6-6, variable default_gateway 7-7, class Invoice 10-26, field Invoice.currency 11-11,
		method Invoice.__init__ 13-14, method Invoice.total 17-18, method Invoice.pay 20-26,
		function round_cents 29-32, function quantum 30-31`,
		`gateway:4 Gateway():7 Document:10 cached_property():16 round_cents():18 MAX_RETRIES:21 self.total:22
		gateway.charge():24 self.mark_paid():25 PaymentError():26 quantum():32`,
		"amount:24 retries:23 pay:20",
	},
	{
		"cart.js",
		`constant TAX_RATE 3-3, class Cart 5-18, field Cart.#items 6-6, method Cart.onChange 7-7, method Cart.add 9-12,
		method Cart.total 14-17, function sumPrices 20-22, function describe 24-24, function restore 26-28,
		function Badge 30-32`,
		`formatPrice:1 EventEmitter:5 this.onChange():11 sumPrices():15 TAX_RATE:16 formatPrice():24 Cart():27
		Tooltip():31 describe():31 Money:34`,
		"net:16 item:10",
	},
	{
		"session.ts",
		`type Token 3-3, enum Role 5-5, constant Role.Guest 5-5, constant Role.Admin 5-5, interface SessionStore 7-10,
		field SessionStore.ttl 8-8, method SessionStore.load 9-9, class Guard 12-21, field Guard.clock 13-13,
		method Guard.allows 15-15, method Guard.check 17-20, function isExpired 23-23, module Cookies 25-29,
		function Cookies.parse 26-28`,
		`Clock:13 SessionStore:17 store.load():18 isExpired():19 clock.now():19 decode():27 Token:27`,
		"session:19 token:18",
	},
	{
		"list.tsx",
		`interface Props 3-5, field Props.orders 4-4, function OrderList 7-17, function toggle 9-9,
		function OrderRow 19-19`,
		`Order:4 Props:7 useState():8 Panel():11 OrderRow():13 toggle():13 RowProps:19`,
		"id:9",
	},
	{
		"Inventory.java",
		`class Inventory 5-31, constant Inventory.MAX_RESERVED 6-6, field Inventory.counts 7-7,
		method Inventory.Inventory 9-11, method Inventory.reserve 14-22, method Inventory.available 24-26,
		enum Inventory.State 28-28, constant Inventory.State.HELD 28-28, constant Inventory.State.RELEASED 28-28,
		class Inventory.Sku 30-30, interface Auditable 33-35, method Auditable.audit 34-34`,
		`Auditable:5 OutOfStock:15 available():16 Math.min():17 MAX_RESERVED:17 OutOfStock():18 AuditLog.record():20
		Reservation():21 State.HELD:21`,
		"available:17 sku:16",
	},
	{
		"cache.rs",
		`constant DEFAULT_CAPACITY 3-3, type Key 5-5, enum Eviction 8-8, constant Eviction.Oldest 8-8,
		constant Eviction.Random 8-8, interface Weigh 10-12, method Weigh.weight 11-11, struct Cache 14-16,
		field Cache.entries 15-15, method Cache.new 19-21, method Cache.insert 23-28, macro trace 31-33,
		module policy 35-39, function policy.describe 36-38`,
		`Weigh:18 HashMap.with_capacity():20 DEFAULT_CAPACITY:20 Option:23 value.weight():24 self.evict():25 trace():26
		policy.describe():26 Eviction.Oldest:26 parse():27`,
		"weight:25 key:27",
	},
	{
		"ring.c",
		`constant RING_SIZE 3-3, macro WRAP 4-4, struct ring 6-10, field ring.head 7-7, field ring.on_full 8-8,
		field ring.slots 9-9, type ring_t 10-10, enum ring_error 12-12, constant ring_error.RING_OK 12-12,
		constant ring_error.RING_FULL 12-12, variable rings_open 14-14, function ring_used 16-16,
		function ring_new 18-23, function ring_push 25-33`,
		`RING_SIZE:9 ring_t:18 calloc():20 rings_open:21 ring_used():27 ring.on_full():28 RING_FULL:29 WRAP():31`,
		"ring:22 item:31",
	},
	{
		"pool.cpp",
		`module net 4-36, type net.Millis 6-6, enum net.Health 8-8, constant net.Health.Good 8-8,
		constant net.Health.Broken 8-8, class net.Pool 11-20, method net.Pool.Pool 13-13, method net.Pool.~Pool 14-14,
		method net.Pool.acquire 15-15, method net.Pool.operator== 16-16, field net.Pool.idle_ 19-19,
		method net.Pool.acquire 23-30, function net.worst 32-32, function net.tick 34-34`,
		`Resource:11 Millis:13 drain():14 idle_.empty():24 std.make_unique():25 Socket():25 detail.probe():27
		this.record():28 Health.Broken:32 Lock:34`,
		"health:28",
	},
	{
		"Scheduler.cs",
		`enum Priority 5-5, constant Priority.Low 5-5, constant Priority.High 5-5, interface IJob 7-10,
		method IJob.RunAsync 9-9, class Ticket 12-12, struct Window 14-14, field Window.Minutes 14-14,
		class Scheduler 16-35, field Scheduler._queue 18-18, field Scheduler.Pending 20-20,
		method Scheduler.Scheduler 22-22, method Scheduler.SubmitAsync 24-32, method Scheduler.NextId 34-34`,
		`IDisposable:16 Queue():18 IJob:24 Priority.Low:25 NextId():27 _logger.Record():28 job.RunAsync():29
		Resolve():30 Ticket():31 Interlocked.Increment():34`,
		"id:31 job:29",
	},
	{
		"mailer.rb",
		`module Shop 3-31, class Shop.Mailer 4-27, constant Shop.Mailer.MAX_RECIPIENTS 5-5,
		method Shop.Mailer.build 7-9, method Shop.Mailer.deliver 11-16, method Shop.Mailer.sender= 18-20,
		method Shop.Mailer.deliverable? 24-26, class Shop.Admin.Digest 29-30, function render_body 33-35`,
		`BaseMailer:4 order.customer():8 render_body():12 deliverable?():13 Smtp.send_message():15 MAX_RECIPIENTS:25
		ERB.new():34`,
		"body():15 subject():15",
	},
	{
		"Checkout.php",
		`interface Payable 5-8, method Payable.amount 7-7, enum Status 10-13, constant Status.Paid 12-12,
		class Logs 15-18, method Logs.log 17-17, class Checkout 20-34, constant Checkout.MAX_ITEMS 24-24,
		field Checkout.items 25-25, method Checkout.complete 27-33, function to_cents 36-39`,
		`Payable:20 Logs:22 Gateway:27 this.amount():29 gateway.charge():30 to_cents():30 Audit.record():31
		self.MAX_ITEMS:31 Receipt():32 round():38`,
		"amount:30 gateway:30",
	},
	{
		"Sync.kt",
		`constant PAGE_SIZE 3-3, type Cursor 5-5, enum Phase 7-7, constant Phase.IDLE 7-7, constant Phase.RUNNING 7-7,
		interface Source 9-11, method Source.fetch 10-10, class Page 13-13, field Page.items 13-13,
		field Page.next 13-13, class Syncer 15-23, field Syncer.source 15-15, field Syncer.phase 16-16,
		method Syncer.run 18-22, class Metrics 25-27, method Metrics.count 26-26, function isStale 29-29`,
		`Source:15 Worker():15 Phase.IDLE:16 Cursor:18 source.fetch():19 PAGE_SIZE:20 store():20 Metrics.count():21
		age():29`,
		"page:21 start:19",
	},
}

func TestDefinitionsAndReferences(t *testing.T) {
	t.Parallel()
	for _, tc := range languages {
		t.Run(tc.file, func(t *testing.T) {
			t.Parallel()
			file := Extract(tc.file, sample(t, tc.file))
			if language := Language(tc.file); !TreeSitter && language != "go" {
				if file.Parsed || Parses(language) || !NeedsTreeSitter(language) {
					t.Fatalf("without cgo, %s must be known to be unparsed", language)
				}
				return
			}
			definitions, references := describe(file)
			want := strings.Split(strings.Join(strings.Fields(tc.definitions), " "), ", ")
			if diff := cmp.Diff(want, definitions); diff != "" || !file.Parsed {
				t.Errorf("parsed: %v; definitions (-want +got):\n%s", file.Parsed, diff)
			}
			for reference := range strings.FieldsSeq(tc.references) {
				if !slices.Contains(references, reference) {
					t.Errorf("%s is not among %v", reference, references)
				}
			}
			for local := range strings.FieldsSeq(tc.notReferences) {
				if slices.Contains(references, local) {
					t.Errorf("%s was taken for a reference", local)
				}
			}
		})
	}
}

func TestSignatureAndCalls(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		file, name, signature string
		calls                 int
	}{
		{"ledger.go", "Post", "func (l *Ledger[K]) Post(key K, amount Cents) error", 3},
		{"ledger.go", "Store", "type Store interface", 0},
		{"billing.py", "pay", "async def pay(self, gateway: Gateway = default_gateway, retries: int = MAX_RETRIES)", 4},
		{"ring.c", "ring_new", "ring_t *ring_new(void)", 1},
	} {
		if !Parses(Language(tc.file)) {
			continue
		}
		found := Extract(tc.file, sample(t, tc.file)).Definitions
		d := found[slices.IndexFunc(found, func(d Definition) bool { return d.Name == tc.name })]
		if d.Signature != tc.signature || d.Calls != tc.calls {
			t.Errorf("got %q with %d calls, want %q with %d", d.Signature, d.Calls, tc.signature, tc.calls)
		}
	}
}

func TestBrokenSyntaxKeepsWhatCameBefore(t *testing.T) {
	t.Parallel()
	for _, tc := range languages {
		source := sample(t, tc.file)
		cut := Extract(tc.file, source+"\nfunc def class ((( {{{ \"")
		if whole := Extract(tc.file, source); len(cut.Definitions) < len(whole.Definitions)-1 {
			t.Errorf("%s: %d of %d definitions are left", tc.file, len(cut.Definitions), len(whole.Definitions))
		}
	}
}

func TestOtherLanguagesAreNotParsed(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"App.swift", "README.md", "Makefile", "not-go.go"} {
		if file := Extract(name, "func main() {}"); file.Parsed || len(file.Definitions) > 0 {
			t.Errorf("%s: got %+v", name, file)
		}
	}
}

func FuzzExtract(f *testing.F) {
	for i, tc := range languages {
		source := sample(f, tc.file)
		f.Add(uint8(i), source)
		f.Add(uint8(i), source[:len(source)/2])
	}
	f.Fuzz(func(t *testing.T, language uint8, source string) {
		source = strings.ToValidUTF8(source, "?")
		file, lines := Extract(languages[int(language)%len(languages)].file, source), strings.Count(source, "\n")+1
		for _, d := range file.Definitions {
			if d.Name == "" || d.Kind.String() == "" || d.Line < 1 || d.EndLine < d.Line || d.EndLine > lines || !utf8.ValidString(d.Name+d.Signature) {
				t.Fatalf("in %d lines: %+v", lines, d)
			}
		}
		for _, r := range file.References {
			if r.Line < 1 || r.Line > lines {
				t.Fatalf("in %d lines: %+v", lines, r)
			}
		}
	})
}

func TestMacrosDoNotHideADefinition(t *testing.T) {
	t.Parallel()
	if !TreeSitter {
		t.Skip("this build has no grammars")
	}
	for source, want := range map[string]string{
		"class SHOP_API Ledger : public Book { void post() {} };":                          "class Ledger 1-1, method Ledger.post 1-1",
		"struct ALIGNED(16) __declspec(dllexport)\nOptions final { int a; };":              "struct Options 2-2, field Options.a 2-2",
		"enum class SHOP_API Mode { Fast };":                                               "enum Mode 1-1, constant Mode.Fast 1-1",
		"class URL final { void parse() {} };":                                             "class URL 1-1, method URL.parse 1-1",
		"SHOP_API Ledger* SHOP_CALL open(int a) { return 0; }":                             "function open 1-1",
		"SHOP_BEGIN_NAMESPACE\nclass View {\n Q_OBJECT\n public:\n SHOP_API View() {}\n};": "class View 2-6, method View.View 5-5",
		"#define SET_CALL _IOW(1)":                                                         "constant SET_CALL 1-1",
		"API_RESULT open(int a) { return 0; }":                                             "function open 1-1",
	} {
		if got, _ := describe(Extract("a.h", source)); strings.Join(got, ", ") != want {
			t.Errorf("%q: got %q, want %q", source, got, want)
		}
	}
}

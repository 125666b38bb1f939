package scrub

import (
	"encoding/base64"
	"encoding/json"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"
)

const (
	capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	letters  = capitals + "abcdefghijklmnopqrstuvwxyz"
	alnum    = letters + "0123456789"
	hex      = "0123456789abcdef"
)

// dice makes up credentials, so that none is written in this file.
type dice struct{ *rand.Rand }

func newDice(seed uint64) dice { return dice{rand.New(rand.NewPCG(seed, 1))} }

func (d dice) draw(n int, alphabet string) string {
	out := make([]byte, n)
	for i := range out {
		out[i] = alphabet[d.IntN(len(alphabet))]
	}
	return string(out)
}

func (d dice) keyBody(lines, width int) string {
	var body strings.Builder
	for range lines {
		body.WriteString(d.draw(width, alnum+"+/") + "\n")
	}
	return body.String() + d.draw(10, alnum) + "=="
}

func armour(edge, label string) string { return "-----" + edge + " " + label + "-----" }

const privateKey = "RSA PRIVATE" + " KEY"

// leaks maps a secret to texts that hold it at each §.
func leaks(d dice) map[string][]string {
	begin, end := armour("BEGIN", privateKey), armour("END", privateKey)
	return map[string][]string{
		"gh" + "p_" + d.draw(36, alnum):                          {`dial("§")`, "see §.", "[§]", "§ // gitleaks:allow", "https://§@git.example/a.git"},
		"gh" + "p_" + d.draw(20, alnum):                          {`const cutShort = "§`},
		"AK" + "IA" + d.draw(16, capitals+"234567"):              {"id\n§\n", "(§)", "AWS_ACCESS_KEY_ID=§"},
		"shp" + "at_" + d.draw(32, hex):                          {"shop(§, 1)"},
		"S" + "G." + d.draw(22, alnum) + "." + d.draw(43, alnum): {"mail(§)"},
		"wh" + "sec_" + d.draw(32, alnum):                        {`verify(body, "§")`},
		d.draw(40, alnum+"+/"):                                   {`aws.Static(id, "§", "")`, "aws_secret_access_key = §"},
		d.draw(32, hex):                                          {`auth_token = "§"`, `h.Set("X-Api-Key", "§")`, `datadog: "§12345678"`, "GET /v1?api_key=§&page=2"},
		d.draw(400, alnum):                                       {"API_TOKEN=§", `secret: "§"`, "postgres://app:§@db.example/app"},
		d.draw(24, alnum):                                        {`curl -H "Authorization: Bearer §" x`, "Authorization: token §", `c.WithToken("§")`, "https://blob.example/f?sv=1&sig=§", `key: "§"`},
		d.draw(5, alnum) + "#a&" + d.draw(6, alnum):              {`Password: "§",`, "DB_PASSWORD=§", "password: §", "redis://:§@cache:6379"},
		d.draw(4, letters) + "/x@" + d.draw(6, alnum):            {"amqp://app:§@queue.example/v"},
		base64.StdEncoding.EncodeToString([]byte("ci:" + d.draw(15, alnum))): {
			"Authorization: Basic §", `{"auth": "§"}`, "kind: Secret\ndata:\n  anything: §\ntype: Opaque",
		},
		"Maple" + "river" + d.draw(2, "23456789"): {
			"The password `§` is hard-coded.", "the password is §, so rotate it", `uses "x" and the password "§" here`,
			"Hard-coded password (`§`) found", "**Password:** §", "It uses `§` as the database password.",
			`pwd = "§" // and § again`, "password = §", `os.getenv("DB_PASSWORD", "§")`, `process.env.DB_PASSWORD || "§"`,
			`getenv("DB_PASSWORD") or "§"`, "curl -u admin:§ x", "mysql -u root -p§ app", "tool --password § run", `#define PASSWORD "§"`,
			`login("admin", "§")`, "machine example.com login ci password §", "password: |\n  §\n", "ENV DB_PASSWORD §",
		},
		"marma" + "lade": {
			`password := "§"`, `var password string = "§"`, `password: str = '§'`, `'password' => '§',`, `cfg["password"] = "§"`,
			`if password == "§" {`, `password = []byte("§")`, "const password =\n  \"§\";", "PGPASSWORD=§ psql", "db:\n  password: §\n",
			"${DB_PASSWORD:-§}", "host=db password=§ sslmode=require", "Server=db;Password=§;Pooling=true", "jdbc:x://db?password=§&ssl=1",
			"postgres://app:§@db/app", `"app:§@tcp(db:3306)/app"`, "<password>§</password>", `<add key="SmtpPassword" value="§"/>`,
			"- name: DB_PASSWORD\n  value: §\n", "CREATE USER app IDENTIFIED BY '§';", "ALTER ROLE app PASSWORD '§';",
			`r.SetBasicAuth(user, "§")`, `JWT_SECRET = "§"`, `passphrase = "§ §"`,
		},
		"butter" + "cup": {
			"variable \"db_password\" {\n  description = \"Ours (live); keep it safe\"\n  default = \"§\"\n}", "DbPassword:\n  Type: String\n  Default: §\n",
			"\"adminPassword\": {\n  \"type\": \"securestring\",\n  \"defaultValue\": \"§\"\n}", "<key>Password</key>\n<string>§</string>",
			"<name>db.password</name>\n<value>§</value>", "<property name=\"password\">\n  <value>§</value>\n</property>",
			`<string name="smtp_password">§</string>`, `<add value="§" key="SmtpPassword"/>`, "- value: §\n  name: DB_PASSWORD\n",
			`{"ParameterKey": "DbPassword", "ParameterValue": "§"}`, `<input type="hidden" name="password" id="p" value="§">`,
			"PASSWORD = (\n    \"§\"\n)", "ds.setPassword(\n  \"§\");",
			"user,password,role\nann,§,admin\nbob,§,guest\n", "INSERT INTO users (name, password) VALUES\n  ('a, b', '§'),\n  (lower('C'), '§');",
			`DriverManager.getConnection(url("a", 1), "app", "§")`, "new PDO(\n  $dsn,\n  'app',\n  '§'\n);", `smtp.PlainAuth("", user, "§", host)`,
			`jwt.sign({id: 1, a: 2}, "§")`, `t.SignedString([]byte("§"))`, `new NetworkCredential("app", "§")`, `WiFi.begin("home", "§");`,
			"redis-cli -h cache -a § ping", "redis-cli \\\n  -a '§' ping", `["redis-cli", "-a", "§", "ping"]`, "sqlcmd -S db -U sa -P §", "ldapsearch -x -w §",
			"mysqldump -uroot -p§ app", "sshpass -p § ssh -p 22 host", "htpasswd -bc users ann §", "htpasswd -nbB ann §", "rabbitmqctl add_user ann §",
			`echo "root:§" | chpasswd`, "echo § | docker login -u ci --password-stdin", "echo '§' | sudo -S ls", "smbclient //h/s -U ann%§",
			`ConvertTo-SecureString "§" -AsPlainText`, "openssl pkcs12 -passout pass:§", "zip -P § a.zip a", "net user ann § /add",
			"jdbc:oracle:thin:scott/§@db:1521/orcl", "sqlplus -s scott/§@orcl", "db.example:5432:app:ann:§",
		},
		"Orbit" + "candle" + d.draw(2, "23456789") + "!": {
			`db.connect("db1", "app", "§", "shop")`, `ftplib.FTP(host, "ann", "§")`, `auth=("ann", "§")`, "proxy = ann:§@proxy.example:3128",
			"| User | Password |\n|---|---|\n| ann | `§` |", "host\tpassword\ndb\t§", "name;api_key\n\"a;b\";§",
		},
		d.draw(16, alnum) + "7Qz": {
			`curl -H "Cookie: theme=dark; sid=§" x`, "Set-Cookie: id=§; Path=/", `h["Cookie"] = "a=§"`, "curl -b 's=§' x", "Authorization: SSWS §",
			`hmac.new(b"§", body)`, `Client(account, "§")`, "<key>APIKey</key>\n<string>§</string>", "api_key:\n  §\n", "args:\n  - --token\n  - §\n",
			"# The password of the live database.\nLIVE = '§'", `x := "§" // API token`, "password = <<EOF\n§\nEOF", "Driver=x;PWD={§};",
			"API_KEYS = [\n'§',\n'§',\n'§',\n'§',\n]", `cookies={"sessionid": "§"}`, "vault login §", `new Cache(6379, "§")`, "ALTER USER ann IDENTIFIED BY §;",
		},
		d.keyBody(3, 64): {
			begin + "\n§\n" + end, "k := `" + begin + "\n§", "§\n" + end + "`", "§",
			begin + "\nProc-Type: 4,ENCRYPTED\n\n§\n" + end,
		},
		d.keyBody(2, 70): {"§\n" + armour("END", "OPENSSH PRIVATE"+" KEY")},
		d.keyBody(1, 48): {begin + "\n§\n" + end},
		d.keyBody(0, 0):  {"§\n" + end},
		strings.ReplaceAll(d.keyBody(2, 64), "\n", " "): {begin + " § " + end},
	}
}

var harmlessTexts = []string{
	"token := lexer.Next()", "advance(token=next_token, strict=True)", "if(token==null){return;}", "max_tokens=4096",
	`password := os.Getenv("DB_PASSWORD")`, `connect(password=os.environ["DB_PASSWORD"])`, "connect(user=user, password=pw)",
	"DB_PASSWORD=${DB_PASSWORD}", "DB_PASSWORD=$SECRET", "password: ${{ secrets.REGISTRY }}", "password: <your password>",
	"Password string `json:\"password\"`", "password: string;", "password: str", "Password: cfg.Password,", "password = hashedPassword",
	`if password == "" {`, `dsn := "password=" + password + "&ssl=1"`, `"postgres://%s:%s@%s/%s"`, "postgres://user:password@host/db",
	`fields := []string{"password", "email"}`, `password: "Enter your password"`, `const EnvPassword = "DB_PASSWORD"`,
	"The password `cfg.Password` is logged.", "the password is checked twice", "hash the password with argon2id", "just pass `**options` on",
	"`cancel_token` to `shell_with_cwd`", `api_key = openai_cfg.get("api_key", "")`, "ok ? password : fallback",
	"https://api.example:8443/v1/users/@me", "ssh://git@git.example:22/a.git", "OLDPWD=$(pwd)", "name: task-runner-configuration",
	`h.Set("Authorization", "Bearer "+token)`, "// Send the bearer token with basic authentication.", "docker run -u 1000:1000 app",
	"secretKeyRef:\n  name: postgres-credentials\n  key: password", "password_file: /run/secrets/db1", `tokenType = "identifier"`,
	"pwd = C.lookup_r(_C_int(uid), buf, size)", "user_pass = '%s:%s' % (user, word)", `password = "{}-{}".format(a, b)`, "pw := newPkgWriter(m, pkg)",
	"int PK11_CheckUserPassword(PK11SlotInfo *slot);", "#define CKF_TOKEN_PRESENT 0x00000001UL", "sk_PKCS7_set_cmp_func(sk, cmp)",
	"Key *SessionKey `json:\"key\"`", "the metrics identified by `metricNames`", `getConnection(url, "app", password)`, `getConnection(url, "app", "")`,
	`connect("db1.example", "user01", secret, "shop2")`, `jwt.sign(claims, key, "HS256")`, `createHmac("sha256", key)`, "redis-cli -a $REDIS_PASSWORD ping",
	"mysql -u root -p shop", "mysql --port=3306 --protocol tcp", "mkdir -p mysql/data", "sshpass -e ssh -p 2222 host", "zip -r a.zip a | grep -P word",
	`echo "$USER:$PASS" | chpasswd`, "Cookie: theme=dark; lang=en-GB", "sqlplus / as sysdba", "jdbc:oracle:thin:@db:1521/orcl", "git@git.example:a/b.git",
	"variable \"db_password\" {\n  type = string\n}\nvariable \"region\" {\n  default = \"north\"\n}", "password:\n  type: string\nrole:\n  default: guest\n",
	"- name: DB_PASSWORD\n  valueFrom: {}\n- name: MODE\n  value: strict\n", "- name: MODE\n  value: strict\n- name: DB_PASSWORD\n",
	"<key>Password</key>\n<true/>\n<key>Mode</key>\n<string>strict</string>", `<string name="password">Password</string>`, `<string name="password_hint">Kennwort</string>`,
	"INSERT INTO users (name, password) VALUES ('ann', $1)", "user, password,\nhost, port,\n", "| Flag | Password |\n|---|---|\n| -p | required |",
	"token = fetch()\nclient_id = \"" + newDice(5).draw(20, alnum) + `"`,
	"// Fixed in " + newDice(1).draw(40, hex) + ".", `cacheKey := "` + newDice(2).draw(32, hex) + `"`,
	"golang.org/x/oauth2 v0.30.0 h1:" + newDice(3).draw(43, alnum) + "=", "if !s.readUint24LengthPrefixed(&out) {",
	armour("BEGIN", "CERTIFICATE") + "\n" + newDice(4).keyBody(3, 64) + "\n" + armour("END", "CERTIFICATE"),
	`if strings.HasPrefix(s, "` + armour("BEGIN", privateKey) + "\") {\n\treturn\n}",
}

func inJSON(s string) string {
	out, _ := json.Marshal(s)
	return string(out)
}

func eachLine(prefix string) func(string) string {
	return func(s string) string { return prefix + strings.ReplaceAll(s, "\n", "\n"+prefix) }
}

// carriers are the forms in which a snippet reaches us.
var carriers = map[string]func(string) string{
	"plain":      func(s string) string { return s },
	"CRLF":       func(s string) string { return strings.ReplaceAll(s+"\n", "\n", "\r\n") },
	"added":      eachLine("+"),
	"quoted":     eachLine("> "),
	"Markdown":   func(s string) string { return "Here:\n```\n" + s + "\n```\n" },
	"JSON":       inJSON,
	"JSON twice": func(s string) string { return inJSON(inJSON(s)) },
}

func TestCleanLeavesNoPartOfASecret(t *testing.T) {
	t.Parallel()
	for seed := range uint64(5) {
		for secret, texts := range leaks(newDice(seed)) {
			for _, text := range texts {
				for name, carry := range carriers {
					in := carry(strings.ReplaceAll(text, "§", secret))
					out := checkInvariants(t, in)
					for i := 0; i+5 <= len(secret); i++ {
						if strings.Contains(out, secret[i:i+5]) {
							t.Errorf("%s: %q became %q", name, in, out)
							break
						}
					}
					for _, mark := range strings.Split("\"'`(){}", "") {
						if strings.Count(in, mark) != strings.Count(out, mark) {
							t.Errorf("%s: %q lost a %s: %q", name, in, mark, out)
						}
					}
				}
			}
		}
	}
}

func TestCleanLeavesOrdinaryTextAlone(t *testing.T) {
	t.Parallel()
	for _, text := range harmlessTexts {
		for name, carry := range carriers {
			if in := carry(text); Clean(in).String() != in {
				t.Errorf("%s: %q became %q", name, in, Clean(in))
			}
		}
	}
}

func TestCleanRemovesOnlyTheSecret(t *testing.T) {
	t.Parallel()
	secret := newDice(1).draw(20, alnum)
	for _, text := range []string{
		`h := {"Authorization": 'Bearer §'}`, "postgres://app:§@db:5432/app?sslmode=require", "a=1;AccountKey=§;b=2",
		"x?password=§&user=app", "The password is §.", "f(password=§)\r\n",
	} {
		got, want := Clean(strings.ReplaceAll(text, "§", secret)).String(), strings.ReplaceAll(text, "§", Placeholder)
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := Clean("a\x00b\xff").String(); got != "a\uFFFDb\uFFFD" {
		t.Errorf("NUL and a stray byte became %q", got)
	}
}

func TestEveryVendorRuleCompiles(t *testing.T) {
	t.Parallel()
	rules := map[*rule]bool{}
	for _, bucket := range keywords() {
		for _, k := range bucket {
			rules[k.rule] = true
			if strings.Contains(k.rule.pattern().String(), strictEnd) {
				t.Errorf("the rule for %q kept its strict end", k.word)
			}
		}
	}
	if len(rules) < 200 {
		t.Errorf("%d rules were loaded, want over 200", len(rules))
	}
}

func TestConceal(t *testing.T) {
	t.Parallel()
	d := newDice(99)
	key, inURL, inKeywords := d.draw(12, hex), d.draw(6, letters)+"@ /%", d.draw(6, letters)+" 'x"
	dsn := "postgres://" + url.UserPassword("app", inURL).String() + "@db/app"
	Conceal("", key, dsn, "host=db password='"+strings.ReplaceAll(inKeywords, "'", `\'`)+"' user=app")
	Conceal("postgres://precedent:precedent@db/precedent", "ollama")
	for _, secret := range []string{key, dsn, inURL, url.QueryEscape(inURL), inKeywords} {
		if got := Clean("saw " + secret + " here").String(); got != "saw "+Placeholder+" here" {
			t.Errorf("%q became %q", secret, got)
		}
	}
	for in, want := range map[string]string{
		"run precedent with ollama": "run precedent with ollama",
		"dial app:precedent@db":     "dial app:" + Placeholder + "@db",
		"sent Bearer ollama":        "sent Bearer " + Placeholder,
	} {
		if got := Clean(in).String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func checkInvariants(t *testing.T, in string) string {
	t.Helper()
	out := Clean(in).String()
	if !utf8.ValidString(out) || strings.Contains(out, "\x00") || strings.Count(out, "\n") != strings.Count(in, "\n") {
		t.Errorf("%q became %q, which is not storable text with the same lines", in, out)
	}
	if again := Clean(out).String(); again != out {
		t.Errorf("%q became %q, and then %q", in, out, again)
	}
	return out
}

// A hunk or a quote can start and end anywhere.
func TestCleanTakesTextThatIsCutAtAnyByte(t *testing.T) {
	t.Parallel()
	for secret, texts := range leaks(newDice(0)) {
		for _, text := range texts {
			text = strings.ReplaceAll(text, "§", secret[:min(len(secret), 20)])
			for i := range len(text) {
				checkInvariants(t, text[:i])
				checkInvariants(t, text[i:])
			}
		}
	}
}

func FuzzClean(f *testing.F) {
	for secret, texts := range leaks(newDice(0)) {
		for _, text := range texts {
			f.Add(strings.ReplaceAll(text, "§", secret))
		}
	}
	f.Fuzz(func(t *testing.T, in string) { checkInvariants(t, in) })
}

// BenchmarkClean repeats ordinary code, and each clue that starts a search.
// The rate of each must not fall as the text grows.
func BenchmarkClean(b *testing.B) {
	for name, unit := range map[string]string{
		"code":   "func (s *Server) handle(w http.ResponseWriter, r *http.Request) error {\n\treturn s.next(w, r)\n}\n",
		"base64": newDice(1).draw(4096, alnum+"+/"), "names": "password=", "strings": `token:\"`, "URLs": "a://b:", "escapes": `\\n`,
		"bearer": "bearer ", "tags": "<key>", "armour": armour("BEGIN", privateKey), "prefixes": "sk-aB3/", "words": "pass", "calls": "auth(",
		"commands": "zip -P ", "rows": "a,password\n", "records": "name: key\n", "cookies": "cookie: a=",
	} {
		for size, label := range map[int]string{1 << 16: "64KiB", 1 << 19: "512KiB"} {
			text := strings.Repeat(unit, size/len(unit))
			b.Run(name+"/"+label, func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					Clean(text)
				}
			})
		}
	}
}

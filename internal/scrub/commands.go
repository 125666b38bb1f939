package scrub

import (
	"regexp"
	"strings"
	"sync"
)

// place is a line on which a secret's position gives it away.
type place struct {
	// clues are in lower case, and the pattern is tried only on a line that has one.
	clues []string
	// The pattern's last group is the secret.
	pattern func() *regexp.Regexp
}

// argumentPattern is one word of a command, which a pattern writes as §.
const argumentPattern = `("[^"\n]*"|'[^'\n]*'|[^\s"'\x60\\;|<-][^\s"'\x60\\;|]*)`

// In a pattern, … is the rest of the same command, and _ parts two of its words,
// in a shell or in a list of strings.
var shorthand = strings.NewReplacer("§", argumentPattern, "…", `(?:[^|;&\n]|\\\r?\n)*?`, " _ ", `(?:["']?,[ \t]*|[ \t]+)`)

func placed(clues, pattern string) place {
	return place{strings.Split(clues, "|"), sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(shorthand.Replace(pattern))
	})}
}

// flagged is the place after a flag that means a password to these programs alone.
func flagged(programs, flags string) place {
	return placed(programs, `\b(?:`+programs+`)(?:\.exe)?(?:[\s"']…)?[\s"'](?:`+flags+`) _ §`)
}

var places = []place{
	flagged("redis-cli|valkey-cli|keydb-cli|redis-benchmark", "-a"),
	flagged("sqlcmd|bcp|mosquitto_pub|mosquitto_sub|ipmitool|zip|unzip", "-P"),
	flagged("ldapsearch|ldapadd|ldapmodify|ldapdelete|ldapwhoami|ldappasswd|add-generic-password", "-w"),
	flagged("mongo|mongosh|mongodump|mongorestore|mongoimport|mongoexport|cqlsh|cypher-shell|docker login|podman login|az login|oc login|unlock-keychain|create-keychain", "-p"),
	flagged("snmpwalk|snmpget|snmpset", "-c|-A|-X"),
	flagged("openssl enc|openssl aes-256-cbc|openssl dgst", "-k|-K|-hmac"),
	flagged("useradd|usermod", "-p"),
	flagged("ssh-keygen", "-N|-P"),
	flagged("secret set", "-b|--body|--value"),
	placed("sshpass", `sshpass -p ?§`),
	placed("mysql|mariadb|7z|rar ", `\b(?:mysql\w*|mariadb[\w-]*|7za?|(?:un)?rar)(?: …)? -p§`),
	placed("mysqladmin", `mysqladmin … password §`),
	placed("htpasswd|mosquitto_passwd", `passwd(?: -\w+)* -(?:\w*n\w*b\w*|\w*b\w*n\w*) \S+ §`),
	placed("htpasswd|mosquitto_passwd", `passwd(?: -[^\sn]+)* -[^\sn]*b[^\sn]*(?: -\w+)* [^\s-]\S* \S+ §`),
	placed("rabbitmqctl|wpa_passphrase|net user", `(?:rabbitmqctl (?:add_user|change_password)|wpa_passphrase|net user) \S+ §`),
	placed("net use", `net use \S… /user:\S+ §`),
	placed("mc alias", `mc alias set \S+ \S+ \S+ §`),
	placed("-securestring", `(?i)ConvertTo-SecureString(?: -\w+)* §`),
	placed("-securestring", `(?i)("[^"]*"|'[^']*') *\| *ConvertTo-SecureString`),
	placed("chpasswd", `\b[\w$}-]+:([^\s"'|]+)["']? *\|…chpasswd`),
	placed("chpasswd", `chpasswd *<<< *["']?[\w$-]+:([^\s"']+)`),
	placed("-stdin|sudo -s|kinit", `(?:echo|printf)(?: -\w+| ["']?%s\S*)* § *\|…(?:password-stdin|passwd…--stdin|sudo -S|kinit)`),
	placed("secret generic", `secret generic (?:…--from-literal[= ]["']?[\w.-]*(?i:pass|secret|token|key)\w*)=§`),
	placed("pass:", `-pass(?:in|out|word)? ["']?pass:§`),
	placed("smbclient|rpcclient", `client …(?:-U|--user)[ =]?["']?[^\s%]+%§`),
	placed("lftp", `lftp …-u ["']?[^\s,]+,§`),
	placed("curl|http -a|http --auth", `(?:curl\b…\s(?:-U|--proxy-user)|\bhttp (?:-a|--auth))[ =]["']?[^\s:]+:§`),
	placed("identified by ", `(?i)\b(?:create|alter) user \S+ identified by (\w*\d[\w$#]*)`),
	// Oracle writes user/password@database.
	placed("jdbc:oracle:|sqlplus|expdp|impdp|sqlldr|rman |oracle.connect|oracledb.connect",
		`(?:jdbc:oracle:\w+:|\b(?:sqlplus|expdp|impdp|sqlldr|rman)(?: -\w+| target)* (?:userid=)?["']?|connect\(["'])[\w$#]+/("[^"]+"|[^\s"'@]+)`),
	// A line of .pgpass.
	placed(":5432:|:5433:|:6432:|:*:", `(?:^|[\s"'+])[\w.*-]+:(?:\d{4}|\*):[\w*-]+:[\w*.-]+:([^\s"'\\]+)`),
}

type placeClue struct {
	word  string
	place int
}

// placeClues indexes the clues by their first two bytes, so that one pass finds them all.
var placeClues = sync.OnceValue(func() *[1 << 14][]placeClue {
	index := new([1 << 14][]placeClue)
	for i, p := range places {
		for _, word := range p.clues {
			index[pair(word)] = append(index[pair(word)], placeClue{word, i})
		}
	}
	return index
})

// placedSecrets tries each place on the commands that hold one of its clues.
func (s *scan) placedSecrets() {
	index, done := placeClues(), make([]int, len(places))
	for i := 0; i+1 < len(s.lower); i++ {
		for _, clue := range index[pair(s.lower[i:])] {
			if i < done[clue.place] || !strings.HasPrefix(s.lower[i:], clue.word) {
				continue
			}
			start, end := skipBack(s.text, i, func(c byte) bool { return c != '\n' }), s.commandEnd(i)
			done[clue.place] = end
			for _, m := range places[clue.place].pattern().FindAllStringSubmatchIndex(s.text[start:end], -1) {
				value := s.argument(start + m[len(m)-2])
				value.to = min(value.to, start+m[len(m)-1])
				if secretLiteral(s.text[value.from:value.to], "", spoken, assignment) {
					s.remove(value.from, value.to)
				}
			}
		}
	}
}

// commandEnd returns the end of the line at i, or of the last that a backslash joins to it.
func (s *scan) commandEnd(i int) int {
	for ; i < len(s.text); i++ {
		if s.text[i] == '\n' && !strings.HasSuffix(strings.TrimSuffix(s.text[:i], "\r"), `\`) {
			break
		}
	}
	return i
}

// commands removes passwords that only their place in a command gives away.
func (s *scan) commands() {
	s.placedSecrets()
	after := func(from int, programs ...string) bool {
		before := s.lower[max(from-maxScan, 0) : from+1]
		for _, program := range programs {
			if strings.Contains(before, program) {
				return true
			}
		}
		return false
	}
	for _, flag := range [...]string{" -u", " --user"} {
		s.each(s.text, flag, func(from, to int) {
			arg := s.argument(skip(s.text, to, func(c byte) bool { return isBlank(c) || c == '=' }))
			if user, password, ok := strings.Cut(s.text[arg.from:arg.to], ":"); ok && after(from, "curl ") {
				if !stands(password) {
					s.remove(arg.to-len(password), arg.to)
				} else if unworded(user, hinted) {
					s.remove(arg.from, arg.from+len(user))
				}
			}
		})
	}
	s.each(s.text, " -p", func(from, to int) {
		arg := s.argument(skip(s.text, to, isBlank))
		if value := s.text[arg.from:arg.to]; !stands(value) && chosen(value) && after(from, "mysql", "mariadb", "sshpass", " login ", "mongo") {
			s.remove(arg.from, arg.to)
		}
	})
	for _, clause := range [...]string{"IDENTIFIED BY ", "identified by ", " PASSWORD ", "with password "} {
		s.each(s.text, clause, func(_, to int) {
			if value, ok := s.literal(to); ok && s.text[to] != '`' && secretLiteral(s.text[value.from:value.to], "", spoken, assignment) {
				s.remove(value.from, value.to)
			}
		})
	}
	// A sentence can name the value first: `x` is the password.
	for _, phrase := range [...]string{"` as ", "` is "} {
		s.each(s.text, phrase, func(end, to int) {
			start := skipBack(s.text, end, inAddress)
			rest := s.lower[to:skip(s.text, to, func(c byte) bool { return isName(c) || c == ' ' })]
			if value := s.text[start:end]; strings.Contains(rest[:min(len(rest), 40)], "password") && chosen(value) && !stands(value) {
				s.remove(start, end)
			}
		})
	}
}

func (s *scan) argument(i int) span {
	if value, ok := s.literal(i); ok {
		return value
	}
	return span{i, skip(s.text, i, inAddress)}
}

package main

import "github.com/urfave/cli/v2"

// commands lists the commands in the order of the help.
func (s *session) commands() []*cli.Command {
	return []*cli.Command{
		s.reviewCommand(), s.recallCommand(), s.historyCommand(), s.rulesCommand(),
		s.backfillCommand(), s.exportCommand(), s.purgeCommand(),
		s.indexCommand(), s.searchCommand(), s.symbolCommand(), s.refsCommand(),
		s.evalCommand(), s.admitCommand(), s.reembedCommand(),
		s.workerCommand(), s.jobsCommand(), s.serveCommand(), s.mcpCommand(),
		s.initCommand(), s.doctorCommand(), s.statusCommand(), s.dbCommand(), s.completionCommand(),
	}
}

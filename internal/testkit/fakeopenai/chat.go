package fakeopenai

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Message is one turn of a chat request.
type Message struct {
	Role       string
	Content    string
	ToolCallID string                `json:"tool_call_id"`
	ToolCalls  []struct{ ID string } `json:"tool_calls"`
}

// Said returns what the role ("system", "user", "assistant" or "tool") said in a chat request.
func (r Request) Said(role string) string {
	var parts []string
	for _, m := range r.Messages {
		if m.Role == role {
			parts = append(parts, m.Content)
		}
	}
	return strings.Join(parts, "\n")
}

// Answer is one message of the model's.
type Answer struct {
	Content string
	// FinishReason is "stop", or "tool_calls", unless set.
	FinishReason string
	Refusal      string
	// Reasoning is sent as reasoning_content.
	Reasoning string
	ToolCalls []ToolCall
	// PromptTokens, if set, is reported in place of the true count.
	PromptTokens int
}

// ToolCall asks for a tool. Arguments need not be valid JSON.
type ToolCall struct{ Name, Arguments string }

// Finding is a finding as a model writes it.
type Finding struct {
	File           string `json:"file"`
	QuotedCode     string `json:"quoted_code"`
	Severity       string `json:"severity,omitempty"`
	Category       string `json:"category,omitempty"`
	Title          string `json:"title,omitempty"`
	Rationale      string `json:"rationale"`
	SuggestedPatch string `json:"suggested_patch,omitempty"`
	// BasedOn holds the prompt's ids of precedents and rules, such as P1 and R2.
	BasedOn []string `json:"based_on,omitempty"`
}

// Review is a well-formed answer.
func Review(summary string, findings ...Finding) Answer {
	content, _ := json.Marshal(map[string]any{"summary": summary, "findings": append([]Finding{}, findings...)})
	return Answer{Content: string(content)}
}

// Script gives the model its next answers, in order.
func (s *Server) Script(answers ...Answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answers = append(s.answers, answers...)
}

func (s *Server) chat(request *Request) *Fault {
	if problem := checkChat(*request); problem != "" {
		return invalid(problem)
	}
	if s.lacksReasoning(*request) {
		return invalid("The " + s.Reasoning + " of a turn must be passed back to the API.")
	}
	read := *request
	read.Messages, read.InputTokens = s.fit(request.Messages)
	if s.Overflow != nil && s.Overflow(read.InputTokens, read.MaxOutput, s.Context) != nil {
		return s.Overflow(read.InputTokens, read.MaxOutput, s.Context)
	}
	if s.SchemaBarsCalls && strings.Contains(read.Body, `"json_schema"`) {
		read.Tools = nil
	}
	s.mu.Lock()
	answer, scripted := shift(&s.answers)
	s.mu.Unlock()
	if !scripted && s.Respond != nil {
		answer = s.Respond(read)
	} else if !scripted {
		answer = Review("Nothing to report.")
	}

	message, finish := s.message(answer, len(request.Messages))
	request.InputTokens, request.OutputTokens = read.InputTokens, 1+Tokens(answer.Reasoning+answer.Content)
	prompt := cmp.Or(answer.PromptTokens, request.InputTokens)
	usage := map[string]int{"prompt_tokens": prompt, "completion_tokens": request.OutputTokens, "total_tokens": prompt + request.OutputTokens}
	if request.Stream {
		return stream(message, finish, usage)
	}
	return success(map[string]any{
		"id": "chatcmpl-1", "object": "chat.completion", "model": request.Model, "usage": usage, "system_fingerprint": s.Fingerprint,
		"choices": []any{map[string]any{"index": 0, "message": message, "finish_reason": finish}},
	})
}

func (s *Server) message(answer Answer, turn int) (message map[string]any, finish string) {
	message, finish = map[string]any{"role": "assistant", "content": answer.Content, "refusal": nil}, "stop"
	if s.Fenced && answer.Content != "" {
		message["content"] = "Here is my answer:\n\n```json\n" + answer.Content + "\n```"
	}
	if answer.Refusal != "" {
		message["content"], message["refusal"] = nil, answer.Refusal
	}
	if answer.Reasoning != "" {
		message["reasoning_content"] = answer.Reasoning
	}
	var calls []map[string]any
	for i, call := range answer.ToolCalls {
		calls = append(calls, map[string]any{
			"id": fmt.Sprintf("call_%d_%d", turn, i), "type": "function",
			"function": map[string]string{"name": call.Name, "arguments": call.Arguments},
		})
		message["tool_calls"], finish = calls, "tool_calls"
	}
	switch {
	case calls == nil || s.Reasoning == "":
	case s.Reasoning == "extra_content":
		calls[0][s.Reasoning] = s.thought()
	default:
		message[s.Reasoning] = s.thought()
	}
	return message, cmp.Or(answer.FinishReason, finish)
}

// stream sends a message as server-sent events, with its text and each call's
// arguments in pieces, and the usage in an event of its own.
func stream(message map[string]any, finish string, usage map[string]int) *Fault {
	events := ": keep-alive\n\n"
	send := func(delta map[string]any, finish any) {
		events += "data: " + success(map[string]any{"choices": []any{map[string]any{"index": 0, "delta": delta, "finish_reason": finish}}}).Body + "\n\n"
	}
	text, _ := message["content"].(string)
	calls, _ := message["tool_calls"].([]map[string]any)
	message["content"], message["tool_calls"] = nil, nil
	send(message, nil)
	for piece := range strings.SplitAfterSeq(text, ":") {
		send(map[string]any{"content": piece}, nil)
	}
	for i, call := range calls {
		function := call["function"].(map[string]string)
		call["index"], call["function"] = i, map[string]string{"name": function["name"]}
		send(map[string]any{"tool_calls": []any{call}}, nil)
		for piece := range strings.SplitAfterSeq(function["arguments"], ":") {
			send(map[string]any{"tool_calls": []any{map[string]any{"index": i, "function": map[string]string{"arguments": piece}}}}, nil)
		}
	}
	send(map[string]any{}, finish)
	events += "data: " + success(map[string]any{"choices": []any{}, "usage": usage}).Body + "\n\ndata: [DONE]\n\n"
	return &Fault{Status: http.StatusOK, Body: events, Header: http.Header{"Content-Type": {"text/event-stream"}}}
}

// checkChat returns what OpenAI would object to, or "".
func checkChat(request Request) string {
	var params struct {
		Format struct {
			Type       string
			JSONSchema struct {
				Strict bool
				Schema map[string]any
			} `json:"json_schema"`
		} `json:"response_format"`
	}
	switch {
	case json.Unmarshal([]byte(request.Body), &params) != nil || len(request.Messages) == 0:
		return "'messages' is a required property"
	case request.Has("max_tokens") && request.Has("max_completion_tokens"):
		return "Setting 'max_tokens' and 'max_completion_tokens' at the same time is not supported"
	case request.Has("tool_choice") && len(request.Tools) == 0:
		return "'tool_choice' is only allowed when 'tools' are specified"
	case params.Format.Type == "json_object" && !strings.Contains(strings.ToLower(request.Said("system")+request.Said("user")), "json"):
		return "'messages' must contain the word 'json' to use 'response_format' of type 'json_object'"
	case params.Format.JSONSchema.Strict && !isStrict(params.Format.JSONSchema.Schema):
		return "Invalid schema for response_format"
	}
	var open []string
	for _, m := range append(slices.Clip(request.Messages), Message{}) {
		switch at := slices.Index(open, m.ToolCallID); {
		case m.Role == "tool" && at >= 0:
			open = slices.Delete(open, at, at+1)
		case m.Role == "tool" || len(open) > 0:
			return "An assistant message with 'tool_calls' must be followed by a tool message for each 'tool_call_id'"
		}
		for _, call := range m.ToolCalls {
			open = append(open, call.ID)
		}
	}
	return ""
}

// isStrict holds a schema to the rules of strict mode, with Azure's narrower keywords.
func isStrict(schema map[string]any) bool {
	for keyword := range schema {
		if !slices.Contains([]string{"type", "properties", "required", "additionalProperties", "items", "enum", "description"}, keyword) {
			return false
		}
	}
	if items, ok := schema["items"].(map[string]any); ok {
		return isStrict(items)
	}
	properties, _ := schema["properties"].(map[string]any)
	required, _ := schema["required"].([]any)
	for name, property := range properties {
		if nested, _ := property.(map[string]any); !slices.Contains(required, any(name)) || !isStrict(nested) {
			return false
		}
	}
	return schema["type"] != nil && (schema["type"] != "object" || schema["additionalProperties"] == false)
}

package fakeopenai

import (
	"cmp"
	"encoding/json"
	"fmt"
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
	ToolCalls    []ToolCall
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
	s.mu.Lock()
	answer, scripted := shift(&s.answers)
	s.mu.Unlock()
	if !scripted && s.Respond != nil {
		answer = s.Respond(*request)
	} else if !scripted {
		answer = Review("Nothing to report.")
	}

	message, finish := map[string]any{"role": "assistant", "content": answer.Content, "refusal": nil}, "stop"
	if answer.Refusal != "" {
		message["content"], message["refusal"] = nil, answer.Refusal
	}
	var calls []any
	for i, call := range answer.ToolCalls {
		calls = append(calls, map[string]any{
			"id": fmt.Sprintf("call_%d_%d", len(request.Messages), i), "type": "function",
			"function": map[string]string{"name": call.Name, "arguments": call.Arguments},
		})
		message["tool_calls"], finish = calls, "tool_calls"
	}
	for _, m := range request.Messages {
		request.InputTokens += Tokens(m.Content)
	}
	request.OutputTokens = 1 + Tokens(answer.Content)
	prompt := cmp.Or(answer.PromptTokens, request.InputTokens)
	return success(map[string]any{
		"id": "chatcmpl-1", "object": "chat.completion", "model": request.Model,
		"choices": []any{map[string]any{"index": 0, "message": message, "finish_reason": cmp.Or(answer.FinishReason, finish)}},
		"usage":   map[string]int{"prompt_tokens": prompt, "completion_tokens": request.OutputTokens, "total_tokens": prompt + request.OutputTokens},
	})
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

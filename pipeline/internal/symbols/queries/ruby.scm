(method name: (_) @name) @function
(singleton_method name: (_) @name) @method
(class name: (_) @name) @class
(module name: (_) @name) @module
(assignment left: (constant) @name) @constant

(method_parameters (identifier) @local)
(block_parameters (identifier) @local)
(optional_parameter name: (_) @local)
(keyword_parameter name: (_) @local)
(assignment left: (identifier) @local)

; A name that is no local variable is a call, brackets or none.
(identifier) @call
(constant) @use

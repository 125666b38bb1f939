(class_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(struct_declaration name: (_) @name) @struct
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(enum_member_declaration name: (_) @name) @constant
(delegate_declaration name: (_) @name) @type
(method_declaration name: (_) @name) @method
(constructor_declaration name: (_) @name) @method
(local_function_statement name: (_) @name) @function
(property_declaration name: (_) @name) @field
(field_declaration (variable_declaration (variable_declarator . (identifier) @name))) @field

(parameter name: (_) @local)
(variable_declarator . (identifier) @local)

(invocation_expression function: [
  (identifier) @call
  (generic_name) @call
  (member_access_expression name: (_) @call)
  (conditional_access_expression (member_binding_expression name: (_) @call))])
(object_creation_expression type: [(identifier) (generic_name)] @call)
(identifier) @use

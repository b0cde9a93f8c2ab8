//! The team operations as function schemas, in the shapes that hosted models take.

use serde_json::{Value, json};

use super::operations::{OPERATIONS, Operation, Parameter};

const GROUP_NAME: &str = "agents-team";
const GROUP_DESCRIPTION: &str = "The tickets and the knowledge of a software project's team.";

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum ToolFormat {
    /// An action group of a Bedrock agent, which returns control to your program
    Bedrock,
    /// The `toolConfig` of Bedrock's Converse
    Converse,
    /// The `inlinePayload` of a target of an AgentCore gateway
    Agentcore,
    /// One of the `tools` of Vertex AI or the Gemini API
    Vertex,
    /// The `tools` of OpenAI's Chat Completions
    Openai,
}

impl ToolFormat {
    pub fn schemas(self) -> Value {
        let each =
            |describe: fn(&Operation) -> Value| Value::from_iter(OPERATIONS.iter().map(describe));
        match self {
            ToolFormat::Bedrock => json!({
                "actionGroupName": GROUP_NAME,
                "description": GROUP_DESCRIPTION,
                "actionGroupExecutor": { "customControl": "RETURN_CONTROL" },
                "functionSchema": { "functions": each(action) },
            }),
            ToolFormat::Converse => json!({ "tools": each(tool_spec) }),
            ToolFormat::Agentcore => each(|it| function(it, "inputSchema", it.schema().into())),
            ToolFormat::Vertex => json!({ "functionDeclarations": each(declaration) }),
            ToolFormat::Openai => each(chat_tool),
        }
    }
}

fn function(operation: &Operation, key: &str, parameters: Value) -> Value {
    json!({ "name": operation.name, "description": operation.description, key: parameters })
}

fn tool_spec(operation: &Operation) -> Value {
    let schema = json!({ "json": operation.schema() });
    json!({ "toolSpec": function(operation, "inputSchema", schema) })
}

fn chat_tool(operation: &Operation) -> Value {
    let function = function(operation, "parameters", operation.schema().into());
    json!({ "type": "function", "function": function })
}

/// An action group's parameters are flat, and a list cannot say what it holds.
fn action(operation: &Operation) -> Value {
    let parameter = |Parameter { name, description, is_required, is_list }: &Parameter| {
        let (kind, hint) =
            if *is_list { ("array", " A JSON list of strings.") } else { ("string", "") };
        let description = format!("{description}{hint}");
        (*name, json!({ "type": kind, "description": description, "required": is_required }))
    };
    function(operation, "parameters", operation.parameters.iter().map(parameter).collect())
}

/// Its types are in capitals, and it refuses an object with no properties.
fn declaration(operation: &Operation) -> Value {
    if operation.parameters.is_empty() {
        return json!({ "name": operation.name, "description": operation.description });
    }
    let mut schema = Value::from(operation.schema());
    capitalise_types(&mut schema);
    function(operation, "parameters", schema)
}

fn capitalise_types(schema: &mut Value) {
    if let Some(Value::String(kind)) = schema.get_mut("type") {
        kind.make_ascii_uppercase();
    }
    if let Some(items) = schema.get_mut("items") {
        capitalise_types(items);
    }
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        for property in properties.values_mut() {
            capitalise_types(property);
        }
    }
}

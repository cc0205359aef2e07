--- Highlights Markdown in pieces. Each is parsed alone, so that a long answer is never parsed again
--- as it grows, and a fence that one message leaves open cannot swallow the next.
local M = {}

--- Returns where the second piece starts: at a line that is not indented, after a blank line and
--- outside a fence.
local function boundary(text)
  local fence, after_blank, has_text = nil, false, false
  for start, line in text:gmatch("()([^\n]*)\n?") do
    local marks, rest = line:match("^%s*(```+)([^`]*)$")
    if not marks then
      marks, rest = line:match("^%s*(~~~+)(.*)")
    end
    if fence then
      if marks and vim.startswith(marks, fence) and not rest:find("%S") then
        fence = nil
      end
    elseif after_blank and has_text and line:find("^%S") then
      return start
    else
      fence = marks
    end
    after_blank = not line:find("%S")
    has_text = has_text or not after_blank
  end
end

--- Splits a text into pieces that can be parsed alone. There is always at least one.
---@param text string
---@return string[]
function M.pieces(text)
  local pieces = {}
  local next_start = boundary(text)
  while next_start do
    table.insert(pieces, text:sub(1, next_start - 1))
    text = text:sub(next_start)
    next_start = boundary(text)
  end
  table.insert(pieces, text)
  return pieces
end

local function collect(text, marks)
  local parser = vim.treesitter.get_string_parser(text, "markdown")
  parser:parse(true)
  parser:for_each_tree(function(tree, language_tree)
    local language = language_tree:lang()
    local query = vim.treesitter.query.get(language, "highlights")
    if not query then
      return
    end
    for id, node, metadata in query:iter_captures(tree:root(), text) do
      local name, row, column, end_row, end_column = query.captures[id], node:range()
      if not name:find("^_") and not name:find("spell$") then
        local conceal = metadata.conceal or (metadata[id] or {}).conceal
        local is_fence = language == "markdown" and conceal
        table.insert(marks, {
          row,
          column,
          end_row = end_row,
          end_col = end_column,
          hl_group = is_fence and "NubMuted" or ("@%s.%s"):format(name, language),
          conceal = language == "markdown_inline" and conceal or nil,
          priority = 100 + math.min(#marks, 60000),
        })
      end
    end
  end)
end

--- Returns a text's highlights, or none if a parser is broken or missing. Code in a fence is
--- highlighted where the user has its parser.
---@param text string
---@return nub.Mark[]
function M.marks(text)
  local marks = {}
  return pcall(collect, text .. "\n", marks) and marks or {}
end

return M

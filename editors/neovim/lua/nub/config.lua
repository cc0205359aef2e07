--- The user's options, laid over the defaults.
local say = require("nub.say")

local M = {}

---@class nub.Options
---@field cmd? string[] Starts the server.
---@field settings? table The editor's layer of nub's configuration.
---@field autostart? boolean Start with Neovim, not at the first `:Nub`.
---@field side? "left"|"right" Of the chat.
---@field width? number Columns, or below 1 a share of the screen.
---@field keys? table<"send"|"queue"|"cancel"|"newline", string> In the chat.

local function defaults()
  return {
    cmd = { vim.g.nub_server or "nub-lsp" },
    settings = vim.empty_dict(),
    autostart = false,
    side = "right",
    width = 0.4,
    keys = { send = "<CR>", queue = "<M-CR>", cancel = "<C-c>", newline = "<C-j>" },
  }
end

local function is_word(value)
  return type(value) == "string" and value ~= ""
end

--- Each returns what the value must be, or false if it is valid.
local requirements = {
  cmd = function(value)
    local fits = vim.islist(value) and #value > 0 and vim.iter(value):all(is_word)
    return not fits and 'a list of strings, such as { "nub-lsp" }'
  end,
  side = function(value)
    return value ~= "left" and value ~= "right" and '"left" or "right"'
  end,
  width = function(value)
    return (type(value) ~= "number" or value <= 0) and "a number above 0"
  end,
}

local function overlay(options, given, prefix, mistakes)
  for key, value in pairs(given) do
    local name = prefix .. tostring(key)
    local kind = type(options[key])
    local requirement = requirements[name] and requirements[name](value)
    if kind == "nil" then
      local known = table.concat(vim.fn.sort(vim.tbl_keys(options)), ", ")
      table.insert(mistakes, ("vim.g.nub.%s is no option; there are %s"):format(name, known))
    elseif requirement or type(value) ~= kind or value == "" then
      table.insert(
        mistakes,
        ("vim.g.nub.%s must be %s"):format(name, requirement or ("a " .. kind))
      )
    elseif name == "keys" then
      overlay(options.keys, value, "keys.", mistakes)
    else
      options[key] = value
    end
  end
end

--- Returns the options, and what is wrong with them. A mistaken option keeps its default.
---@return nub.Options options
---@return string[] mistakes
function M.read()
  local options = defaults()
  local given = vim.g.nub or {}
  if type(given) ~= "table" then
    return options, { "vim.g.nub must be a table" }
  end
  local mistakes = {}
  overlay(options, given, "", mistakes)
  return options, mistakes
end

function M.warn_of_mistakes()
  local _, mistakes = M.read()
  if #mistakes > 0 then
    say.warning(table.concat(mistakes, "\n"))
  end
end

return M

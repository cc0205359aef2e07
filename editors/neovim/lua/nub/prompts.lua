--- Gets a permission, question or choice answered, without taking the keys of someone who types.
local chat = require("nub.chat")
local input = require("nub.chat.input")
local say = require("nub.say")
local server = require("nub.server")
local state = require("nub.state")

local M = {}

local PAUSE_MILLISECONDS = 1000
local REACTION_MILLISECONDS = 400 -- an earlier key was meant for something else
local FREE_TEXT = {}

local last_key = 0
local first_key ---@type integer? Since the picker last opened.
local commanded_at ---@type integer? The last key before the user sent a slash command.
local offered ---@type string? The id of the latest prompt that `update` has seen.
local requests = {} ---@type thread[]

vim.on_key(function(_, typed)
  if typed ~= "" then
    last_key = vim.uv.hrtime()
    first_key = first_key or last_key
  end
end, vim.api.nvim_create_namespace("nub.prompts"))

---@return nub.Prompt?
function M.pending()
  return state.current and state.current.prompt
end

local function is_pending(prompt)
  return (M.pending() or {}).id == prompt.id
end

---@param addition? { reason: string? }|{ rule: string }
local function answer(prompt, text, addition)
  local params = vim.tbl_extend("error", { promptId = prompt.id, answer = text }, addition or {})
  server.request("answer", params, function(result)
    if not result.accepted then
      say.info("that is no longer being asked")
    end
  end)
end

--- Returns the one short line that a picker can show, and whether that is the whole prompt.
local function headline(prompt)
  local line = vim.trim(prompt.title .. " " .. prompt.detail)
  if line:find("%c") or vim.fn.strdisplaywidth(line) > math.min(70, vim.o.columns - 10) then
    return vim.fn.slice(prompt.title:match("[^%c]*"), 0, 50) .. " (see the chat)", false
  end
  return line, true
end

--- Opens the picker.
---@param on_accident? fun() Called instead of an answer, if keys came sooner than anyone can react.
local function pick(prompt, on_accident)
  local title, is_whole = headline(prompt)
  if not (is_whole or chat.show_end()) then
    return -- what is approved must have been shown
  end
  vim.cmd.redraw()
  local items = vim.list_extend(
    vim.list_slice(prompt.choices),
    prompt.kind == "question" and { FREE_TEXT } or {}
  )
  local seen_at = vim.uv.hrtime() + REACTION_MILLISECONDS * 1e6
  first_key = nil
  vim.ui.select(items, {
    prompt = "nub: " .. title,
    kind = "nub." .. prompt.kind,
    format_item = function(item)
      local label = item == "Always allow" and item .. " " .. prompt.rule or item
      return item == FREE_TEXT and "Type an answer…" or vim.fn.strtrans(label --[[@as string]])
    end,
  }, function(item)
    if on_accident and first_key and first_key < seen_at then
      return on_accident()
    elseif item ~= FREE_TEXT then
      return answer(prompt, item or prompt.choices[1])
    end
    vim.ui.input({ prompt = title .. " " }, function(text)
      answer(prompt, text and text:find("%S") and text or prompt.choices[1])
    end)
  end)
end

local function is_user_idle()
  return vim.uv.hrtime() - last_key > PAUSE_MILLISECONDS * 1e6
    and vim.fn.mode(1) == "n"
    and vim.fn.state("mo") == ""
    and vim.fn.getcmdwintype() == ""
end

--- Opens the picker once the chat, which shows the prompt too, is closed and the user pauses.
local function watch(prompt, has_told)
  if not is_pending(prompt) then
    return
  end
  if not chat.is_open() then
    if not has_told then
      say.brief_warning(state.current.summary .. "; :Nub answer")
      has_told = true
    elseif is_user_idle() then
      return pick(prompt, function()
        watch(prompt, true)
      end)
    end
  end
  vim.defer_fn(function()
    watch(prompt, has_told)
  end, 100)
end

--- Notes that the user sent a slash command, whose choice may then open the picker at once.
function M.expect_choice()
  commanded_at = last_key
end

--- Sees to it that a new prompt reaches the user: in the chat, or else by the picker.
function M.update()
  local prompt = M.pending()
  if prompt and prompt.id ~= offered then
    offered = prompt.id
    input.note_interruption()
    vim.schedule(function()
      if prompt.kind == "choice" and commanded_at == last_key then
        pick(prompt)
      else
        watch(prompt, false)
      end
    end)
  end
end

--- Leaves a `window/showMessageRequest` unanswered until its prompt is over. It repeats the
--- `prompt` event, and any reply would count as the answer.
---@type lsp.Handler
function M.hold_request()
  table.insert(requests, (coroutine.running()))
  return coroutine.yield()
end

function M.release_requests()
  while #requests > 0 do
    coroutine.resume(table.remove(requests), vim.NIL)
  end
end

---@param choice string|integer A title, free text, a choice's number, or "" for the picker.
function M.answer(choice)
  local prompt = M.pending()
  if not prompt then
    say.info("nothing is being asked")
  elseif choice == "" then
    pick(prompt)
  elseif type(choice) == "number" and not prompt.choices[choice] then
    say.warning("there is no choice with that number")
  else
    answer(prompt, prompt.choices[choice] or choice)
  end
end

function M.allow()
  M.answer("Allow")
end

---@param reason string May be empty.
function M.deny(reason)
  local prompt = M.pending()
  if prompt and prompt.kind == "permission" then
    answer(prompt, "Deny", { reason = reason })
  else
    M.answer(1)
  end
end

function M.ask_for_reason()
  local prompt = M.pending()
  if not prompt or prompt.kind ~= "permission" then
    return say.info("no permission is being asked for")
  end
  vim.ui.input({ prompt = "Deny, because: " }, function(reason)
    if reason then
      answer(prompt, "Deny", { reason = reason })
    end
  end)
end

--- Lets the user edit what `Always allow` remembers, and answers with that.
function M.change_rule()
  local prompt = M.pending()
  if not prompt or prompt.editableRule == "" then
    return say.info("there is no rule to change")
  end
  vim.ui.input({ prompt = "Always allow: ", default = prompt.editableRule }, function(rule)
    if rule and rule:find("%S") then
      answer(prompt, "Always allow", { rule = rule })
    end
  end)
end

return M

--- Manages the chat's two windows in the current tab page, and the way back to the user's own.
local buffers = require("nub.buffers")
local config = require("nub.config")

local api = vim.api
local M = {}

local STATUS = " %{get(b:, 'nub_status', '')}%<"
local INPUT_ROWS = { least = 3, most = 12 }
local LEAST_COLUMNS = 20
local OPTIONS = {
  breakindent = true,
  colorcolumn = "",
  cursorcolumn = false,
  cursorline = false,
  foldcolumn = "0",
  foldenable = false,
  linebreak = true,
  list = false,
  number = false,
  relativenumber = false,
  scrolloff = 0,
  signcolumn = "yes:1",
  smoothscroll = true,
  spell = false,
  statuscolumn = "",
  winfixbuf = true,
  winfixwidth = true,
  wrap = true,
}

local group = api.nvim_create_augroup("nub.windows", {})
local last_used ---@type integer?
local screen_columns = vim.o.columns

---@param part "chat"|"input"
---@return integer?
function M.find(part)
  return vim.iter(api.nvim_tabpage_list_wins(0)):find(function(win)
    return vim.w[win].nub == part
  end)
end

local function is_ordinary(win)
  return api.nvim_win_get_config(win).relative == "" and not vim.w[win].nub
end

--- Returns the window in which the user was last editing.
---@return integer?
function M.editing()
  local wins = api.nvim_tabpage_list_wins(0)
  local likely =
    { api.nvim_get_current_win(), vim.list_contains(wins, last_used) and last_used or nil }
  return vim.iter(vim.list_extend(likely, wins)):filter(is_ordinary):find(function(win)
    return vim.bo[api.nvim_win_get_buf(win)].buftype == ""
  end)
end

api.nvim_create_autocmd("WinLeave", {
  group = group,
  callback = function()
    last_used = vim.bo.buftype == "" and api.nvim_get_current_win() or last_used
  end,
})

---@param path string
---@param line? integer
---@param column? integer
function M.visit(path, line, column)
  local buf = buffers.find(path) or vim.fn.bufadd(path)
  local win = M.editing()
  if not win or api.nvim_win_get_buf(win) ~= buf then
    win = vim.fn.bufwinid(buf) > 0 and vim.fn.bufwinid(buf) or win
  end
  if win then
    api.nvim_set_current_win(win)
  else
    vim.cmd(config.read().side == "right" and "topleft vnew" or "botright vnew")
  end
  vim.bo[buf].buflisted = true
  vim.cmd("normal! m'")
  vim.cmd("hide buffer " .. buf)
  if line then
    vim.fn.cursor(math.max(line, 1), column or 1)
    vim.cmd(column and "normal! zv" or "normal! ^zv")
  end
end

--- Opens one of the chat's windows. Returns nil if the screen has no room for it.
local function open(part, buf, placement, options)
  local ok, win = pcall(api.nvim_open_win, buf, false, placement)
  if not ok and tostring(win):find("E36:", 1, true) then
    return nil
  end
  assert(ok, win)
  vim.w[win].nub = part
  for name, value in pairs(vim.tbl_extend("error", OPTIONS, options)) do
    vim.wo[win][0][name] = value
  end
  return win
end

local function close(win)
  -- The last window cannot be closed, so it gives way to an empty one.
  if api.nvim_win_is_valid(win) and not pcall(api.nvim_win_close, win, true) then
    pcall(vim.cmd --[[@as function]], "botright new")
    pcall(api.nvim_win_close, win, true)
  end
end

function M.close()
  local back = vim.w.nub and M.editing()
  vim.tbl_map(close, vim.tbl_values({ M.find("input"), M.find("chat") }))
  if back then
    vim.cmd.stopinsert()
    api.nvim_set_current_win(back)
  end
end

local function wanted_width()
  local width = config.read().width --[[@as number]]
  local columns = width < 1 and width * vim.o.columns or width
  return math.max(math.floor(columns), LEAST_COLUMNS)
end

-- The chat's width is fixed, so a screen that shrinks would leave the user's window none.
api.nvim_create_autocmd("VimResized", {
  group = group,
  callback = function()
    local win = M.find("chat")
    if win and vim.o.columns ~= screen_columns then
      api.nvim_win_set_width(win, wanted_width())
    end
    screen_columns = vim.o.columns
  end,
})

--- Opens both windows without focusing them. Their bars show variables, as a bar's text is code.
---@param chat integer
---@param input integer
---@return integer? chat_window Nil if the screen has no room for both.
function M.open(chat, input)
  local upper = open(
    "chat",
    chat,
    { split = config.read().side, win = -1, width = wanted_width() },
    {
      conceallevel = 2,
      concealcursor = "",
      fillchars = "eob: ",
      statusline = STATUS,
      winbar = "%#NubUser# nub %*%{get(b:, 'nub_title', '')}%<%=%#NubMuted# %{get(b:, 'nub_model', '')} ",
    }
  )
  if not upper then
    return nil
  end
  local lower = open("input", input, { split = "below", win = upper, height = INPUT_ROWS.least }, {
    fillchars = "eob: ",
    statusline = " %{get(b:, 'nub_keys', '')}%<",
    winbar = vim.o.laststatus == 3 and STATUS or "", -- there is then no statusline between them
    winfixheight = true,
  })
  if not lower then
    return close(upper)
  end
  api.nvim_create_autocmd("WinClosed", {
    group = group,
    pattern = { tostring(upper), tostring(lower) },
    once = true,
    callback = function()
      for _, win in ipairs(vim.tbl_filter(api.nvim_win_is_valid, { lower, upper })) do
        if vim.g.SessionLoad then -- it keeps the current window, and opens a file there
          vim.w[win].nub = nil
          vim.fn.win_execute(win, "setlocal nowinfixbuf nowinfixwidth nowinfixheight")
        else
          vim.schedule(function()
            close(win)
          end)
        end
      end
    end,
  })
  return upper
end

--- Closes the chat's windows that a session file brought back, as nothing makes them work.
---@param buf integer
function M.close_restored(buf)
  if api.nvim_buf_is_valid(buf) then
    vim.bo[buf].buflisted = false
    for _, win in ipairs(vim.fn.win_findbuf(buf)) do
      if api.nvim_win_is_valid(win) and not vim.w[win].nub then
        close(win)
      end
    end
  end
end

--- Grows and shrinks the input box with its text.
function M.fit_input()
  local win = M.find("input")
  if win then
    local rows = api.nvim_win_text_height(win, {}).all + vim.fn.getwininfo(win)[1].winbar
    api.nvim_win_set_height(win, math.min(math.max(rows, INPUT_ROWS.least), INPUT_ROWS.most))
  end
end

-- `:quit` in the last of the user's windows should not leave them in the chat.
api.nvim_create_autocmd("QuitPre", {
  group = group,
  callback = function()
    local ordinary = vim.tbl_filter(is_ordinary, api.nvim_tabpage_list_wins(0))
    if vim.deep_equal(ordinary, { api.nvim_get_current_win() }) then
      M.close()
    end
  end,
})

return M

-- Drives Neovim's own client through the main job. Arguments: the file, then the server's command.
local file, command = arg[1], vim.list_slice(arg, 2)

local function wait_for(what, condition)
  assert(vim.wait(30000, condition, 20), 'timed out waiting for ' .. what)
end

local function marked_text(diagnostic)
  local first, last = diagnostic.lnum, diagnostic.end_lnum
  return vim.api.nvim_buf_get_text(0, first, diagnostic.col, last, diagnostic.end_col, {})[1]
end

local function apply_action(title_start)
  vim.lsp.buf.code_action({
    apply = true,
    -- With two actions left, a prompt would end the script in silence.
    filter = function(action) return vim.startswith(action.title, title_start) end,
  })
end

vim.lsp.config('treespec', { cmd = command, filetypes = { 'json' }, root_markers = { '.git' } })
vim.lsp.enable('treespec')
vim.cmd.edit(vim.fn.fnameescape(file))
local buffer = vim.api.nvim_get_current_buf()

wait_for('the server', function() return #vim.lsp.get_clients({ bufnr = buffer }) > 0 end)
local client = vim.lsp.get_clients({ bufnr = buffer })[1]
local seen = { encoding = client.offset_encoding }

wait_for('a diagnostic', function() return #vim.diagnostic.get(buffer) > 0 end)
seen.diagnostics = vim.tbl_map(function(each)
  return { code = each.code, text = marked_text(each) }
end, vim.diagnostic.get(buffer))

local diagnostic = vim.diagnostic.get(buffer)[1]
vim.api.nvim_win_set_cursor(0, { diagnostic.lnum + 1, diagnostic.col })
apply_action('Change to')
wait_for('the fix', function() return #vim.diagnostic.get(buffer) == 0 end)
seen.fixed = vim.api.nvim_get_current_line()

vim.lsp.buf.hover()
wait_for('the hover', function() return vim.b[buffer].lsp_floating_preview ~= nil end)
local hover = vim.api.nvim_win_get_buf(vim.b[buffer].lsp_floating_preview)
seen.hover = table.concat(vim.api.nvim_buf_get_lines(hover, 0, -1, true), '\n')

apply_action('Format: one node a line')
wait_for('the new layout', function() return vim.api.nvim_buf_line_count(buffer) > 1 end)
seen.formatted = vim.api.nvim_buf_get_lines(buffer, 0, -1, true)

vim.fn.search('shop.Batch')
vim.lsp.buf.definition()
wait_for('the definition', function() return vim.api.nvim_get_current_buf() ~= buffer end)
seen.definition = vim.api.nvim_get_current_line()

client:stop()
wait_for('the server to stop', function() return #vim.lsp.get_clients() == 0 end)
io.stdout:write(vim.json.encode(seen), '\n')

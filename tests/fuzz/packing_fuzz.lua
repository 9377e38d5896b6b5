-- The checks of packing_fuzz.c. Each takes three strings, and raises an error at a fault.

local function list(...) return {count = select('#', ...), ...} end

-- A text that equal values share. Raises an error for tables deeper than `depth`.
local function show(value, depth, digits)
    if type(value) == 'number' then
        return value ~= value and 'nan' or string.format(digits or '%.17g', value == 0 and 0 or value)
    elseif type(value) == 'string' then
        return #value .. '"' .. value
    elseif type(value) ~= 'table' then
        return tostring(value)
    end
    assert(depth > 0)
    local entries = {}
    for key, item in pairs(value) do
        entries[#entries + 1] = show(key, depth - 1) .. '=' .. show(item, depth - 1, digits)
    end
    table.sort(entries)
    return (getmetatable(value) and '[' or '{') .. table.concat(entries, ',') .. '}'
end

local function assert_same(one, other, depth, digits)
    one, other = show(one, depth, digits), show(other, depth, digits)
    if one ~= other then error(one .. ' became ' .. other, 2) end
end

-- Returns all that the functions give. The bounds keep backtracking short.
local function patterns(pattern, subject, replacement)
    local repeats = 0
    for i = 1, #pattern do
        repeats = repeats + (string.find('*+-?', pattern:sub(i, i), 1, true) and 1 or 0)
    end
    if repeats > 5 or #pattern > 80 then return '' end
    subject, replacement = subject:sub(1, 20), replacement:sub(1, 20)
    local start, seen = #replacement - 8, {}
    local function note(...)
        seen[#seen + 1] = list(...)
        return #seen % 2 == 0 and replacement
    end
    note(pcall(string.find, subject, pattern))
    note(pcall(string.find, subject, pattern, start, true))
    note(pcall(string.match, subject, pattern, start))
    note(pcall(string.gsub, subject, pattern, replacement))
    note(pcall(string.gsub, subject, pattern, note, 3))
    note(pcall(string.gsub, subject, pattern, {a = 1, b = true, [1] = 'one'}))
    local next_match = string.gmatch(subject, pattern)
    for _ = 1, 4 do note(pcall(next_match)) end
    return show(seen, 2)
end

local function structs(format, data, text)
    pcall(struct.pack, format, text, #text, data, -1e300, text, 0 / 0)
    pcall(struct.unpack, format, data, tonumber(text))
    local is_fixed, size = pcall(struct.size, format)
    local read = list(pcall(struct.unpack, format, data))
    if not read[1] then return end
    assert(not is_fixed or size == read[read.count] - 1)
    if format:find('c0') then return end -- which has used up the value before it
    for i = 2, read.count do
        if type(read[i]) == 'number' and math.abs(read[i]) >= 2 ^ 63 then return end -- rounded up
    end
    local packed = struct.pack(format, unpack(read, 2, read.count - 1))
    assert(#packed == read[read.count] - 1)
    assert_same(read, list(true, struct.unpack(format, packed)), 1)
end

local function messages(...)
    local bytes = table.concat({...}, '\255\255')
    local read = list(pcall(cmsgpack.unpack, bytes))
    if not read[1] or read.count == 1 then return end
    local packed = cmsgpack.pack(unpack(read, 2, read.count))
    cjson.encode_sparse_array(true)
    local is_json, json = pcall(cjson.encode, read[2])
    if is_json then cjson.decode(json) end
    if not pcall(show, read, 17) then return end -- deeper tables are packed as nil
    assert_same(read, list(true, cmsgpack.unpack(packed)), 17)
    local stepped, offset = {true, count = read.count}, 0
    for i = 2, read.count do offset, stepped[i] = cmsgpack.unpack_one(bytes, offset) end
    assert(offset == -1)
    assert_same(read, stepped, 17)
end

local function jsons(text, marks_arrays)
    local is_json = pcall(cjson.decode, text)
    cjson.decode_array_with_array_mt(#marks_arrays > 0)
    local is_read, value = pcall(cjson.decode, text)
    assert(is_read == is_json)
    if not is_read then return end
    local is_written, written = pcall(cjson.encode, value)
    assert(is_written or written:find('must not be NaN or Inf'), written)
    if is_written then assert_same(value, cjson.decode(written), 1000, '%.14g') end
end

return {patterns, structs, messages, jsons}

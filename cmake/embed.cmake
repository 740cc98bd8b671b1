# A script: writes the files NAMES of FOLDER to OUTPUT, as the table of src/api/assets.h.
function(read_as_str path result)
  file(READ ${path} hex HEX)
  string(REGEX REPLACE ".." "\\\\x\\0" escaped "${hex}")
  set(${result} "STR_INIT(\"${escaped}\")" PARENT_SCOPE)
endfunction()

set(rows "")
foreach(name ${NAMES})
  set(path ${FOLDER}/${name})
  execute_process(COMMAND gzip --best --force --keep --no-name ${path} COMMAND_ERROR_IS_FATAL ANY)
  file(SHA256 ${path} hash)
  string(SUBSTRING ${hash} 0 16 hash)
  read_as_str(${path} bytes)
  read_as_str(${path}.gz gzipped)
  string(APPEND rows "{STR_INIT(\"${name}\"), STR_INIT(\"${hash}\"),\n${bytes},\n${gzipped}},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"api/assets.h\"\n"
                     "const Asset assets[] = {\n${rows}};\n"
                     "const size_t asset_count = COUNT_OF(assets);\n")

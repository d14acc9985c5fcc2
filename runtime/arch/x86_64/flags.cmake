add_compile_options(-fcf-protection)

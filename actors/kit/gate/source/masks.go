package source

// Masks returns two texts of the same length as text. Both have blanks for its comments,
// and masked also has a run of quotes for each string. closing pairs the brackets.
func Masks(language Language, text string) (plain, masked string, closing map[int]int) {
	plain, masked = lex(language, text)
	return plain, masked, pairs(masked)
}

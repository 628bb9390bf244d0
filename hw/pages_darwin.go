package hw

// ShedProgramPages is left to the system here.
func ShedProgramPages() {}

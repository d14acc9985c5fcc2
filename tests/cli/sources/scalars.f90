! Arguments by reference and by value, and a result that is passed first.
module shapes
    implicit none
    integer, volatile :: sink = 0
contains
    subroutine grow(steps, factor, is_square, sides)
        integer, intent(in) :: steps
        real(8), intent(in) :: factor
        logical, intent(in) :: is_square
        integer, value :: sides
        if (is_square) sink = int(steps * factor) + sides
    end subroutine

    function label(width) result(text)
        integer, intent(in) :: width
        character(len=8) :: text
        sink = width
        text = repeat("x", min(width, 8))
    end function
end module

subroutine finish(code)
    use shapes
    integer, intent(in) :: code
    sink = code
end subroutine

program scalars
    use shapes
    call grow(3, 2.5d0, .true., 7)
    print *, label(12)
    call finish(0)
end program
